/** The styles that only the controls need. They are laid over those of `styles.ts`. */
export const CONTROL_STYLES = /* css */ `
.handle {
  position: absolute; inset: 10px 0 auto; width: 100%; height: 32px; margin: 0; outline: 0;
  appearance: none; background: none; cursor: grab; touch-action: none;
}
.handle:active { cursor: grabbing; }
${["-webkit-slider-thumb", "-moz-range-thumb"]
  .map(
    (thumb) => `
.handle::${thumb} {
  appearance: none; box-sizing: border-box; width: 20px; height: 20px; border-radius: 50%;
  background: var(--text); border: 4px solid var(--accent); box-shadow: 0 1px 6px rgb(0 0 0 / 0.6);
}
.handle:focus-visible::${thumb} { outline: 2px solid var(--text); outline-offset: 2px; }`,
  )
  .join("")}
.tools select { flex: none; }
.field::placeholder { color: var(--muted); }
.tapes { display: grid; gap: 4px; max-height: 32vh; margin: 0; overflow: auto; list-style: none; }
.tapes li { display: flex; flex-wrap: wrap; align-items: center; }
.tape { flex: 1 1 220px; padding: 6px 10px; text-align: start; }
.danger { border-color: var(--danger); }
[aria-expanded="true"] { border-color: var(--muted); }
.seekable .pin { cursor: pointer; }
.seekable .pin:hover::before { scale: 1.4; }
`;
