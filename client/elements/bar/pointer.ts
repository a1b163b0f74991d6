const EVENTS =
  "pointerdown pointermove pointerup mousedown mousemove mouseup touchstart touchmove touchend click dblclick auxclick contextmenu wheel";

/** Keeps pointer events from a game that listens on the window, so that a click on Pause is no shot. */
export function containPointer(node: HTMLElement): void {
  /** A press that began in the game is the game's to the end, or its trigger would stick. */
  let gamesPress = false;
  node.addEventListener("pointerenter", ({ buttons }) => (gamesPress = buttons !== 0));
  for (const type of EVENTS.split(" ")) {
    const contain = (event: Event): void => {
      if (type === "pointerdown") gamesPress = false;
      if (!gamesPress) event.stopPropagation();
      if (type === "mouseup") gamesPress = false;
    };
    node.addEventListener(type, contain, { passive: true });
  }
}
