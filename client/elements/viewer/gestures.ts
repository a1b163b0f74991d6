import type { Point } from "./camera.js";

export interface Gestures {
  pan(dx: number, dy: number): void;
  zoom(factor: number, at: Point): void;
  tap(at: Point): void;
}

/** A pointer that moves less than this, in pixels, has tapped. */
const SLOP = 4;

/** Turns drags, pinches, the wheel and taps on a canvas into moves of a camera. */
export function watchGestures(canvas: HTMLElement, { pan, zoom, tap }: Gestures): void {
  const pointers = new Map<number, Point>();
  let dragged = false;
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, [event.offsetX, event.offsetY]);
    dragged = pointers.size > 1;
  });
  canvas.addEventListener("pointermove", ({ pointerId, offsetX: x, offsetY: y }) => {
    const from = pointers.get(pointerId);
    if (!from || (!dragged && Math.hypot(x - from[0], y - from[1]) < SLOP)) return;
    dragged = true;
    pointers.set(pointerId, [x, y]);
    const other = [...pointers].find(([id]) => id !== pointerId)?.[1];
    if (!other) return pan(x - from[0], y - from[1]);
    const apart = (at: Point): number => Math.hypot(at[0] - other[0], at[1] - other[1]) || 1;
    zoom(apart([x, y]) / apart(from), other);
  });
  canvas.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && !dragged) tap([event.offsetX, event.offsetY]);
  });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener(
    "wheel",
    (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode === event.DOM_DELTA_PIXEL ? 1 : 30);
      zoom(Math.exp(-pixels / 500), [event.offsetX, event.offsetY]);
    },
    { passive: false },
  );
}
