/** Short enough that a match in the same process does not miss a tick. */
const SLICE_MS = 4;
/** No slice begins later than this in one turn of the event loop, however many jobs are waiting. */
const TURN_MS = 12;

// Taken now, so that neither a match's timers nor a test's stand in for them later.
const { setImmediate: immediate, setTimeout: timeout } = globalThis;
const later: (callback: () => void) => unknown = immediate ?? timeout;
const now = performance.now.bind(performance);

/**
 * When any slicer last woke. One job has several, as one loop calls another. If each went by its own rests, then on a
 * busy thread the rest of one would make the others due, and the job would take a turn for each of its steps.
 */
let wokeAt = 0;
let turnBeganAt = 0;
/** How many wakings have been asked for, and the last that is due in this turn. */
let asked = 0;
let lastOfTurn = 0;
/** They wake in this order, so that long jobs cannot keep a short one waiting. */
const resting: (() => void)[] = [];

function wakeOneLater(): void {
  const number = ++asked;
  later(() => {
    if (number > lastOfTurn) [lastOfTurn, turnBeganAt] = [asked, now()];
    if (now() - turnBeganAt >= TURN_MS) return wakeOneLater();
    resting.shift()?.();
    // A game's test may have cleared its fake timers, and with them another job's waking.
    if (number === asked && resting.length > 0) wakeOneLater();
  });
}

/** Lets long work share its thread: `if (slicer.due) await slicer.rest()`. */
export class TimeSlicer {
  private readonly madeAt = now();

  get due(): boolean {
    const sliceMs = now() - Math.max(this.madeAt, wokeAt);
    return sliceMs > (immediate === undefined ? SLICE_MS * 4 : SLICE_MS);
  }

  async rest(): Promise<void> {
    wakeOneLater();
    await new Promise<void>((resolve) => resting.push(resolve));
    wokeAt = now();
  }
}
