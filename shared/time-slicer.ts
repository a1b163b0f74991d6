/** Short enough that a match in the same process does not miss a tick. */
const SLICE_MS = 4;

// Taken now, so that neither a match's timers nor a test's stand in for them later.
const { setImmediate: immediate, setTimeout: timeout } = globalThis;
const now = performance.now.bind(performance);

/** Lets long work share its thread: `if (slicer.due) await slicer.rest()`. */
export class TimeSlicer {
  private since = now();

  get due(): boolean {
    return now() - this.since > (immediate === undefined ? SLICE_MS * 4 : SLICE_MS);
  }

  async rest(): Promise<void> {
    await new Promise((resolve) => (immediate ?? timeout)(resolve as () => void));
    this.since = now();
  }
}
