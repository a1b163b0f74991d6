import { DoOverError } from "../../shared/errors.js";
import type { prepareKillcams } from "../../shared/playback/killcam.js";
import { TimeSlicer } from "../../shared/time-slicer.js";

/** One for whom a killcam is made. */
export interface Viewer {
  identity: string;
  isConnected(): boolean;
}

interface Batch {
  viewers: Viewer[];
  made: Promise<Map<Viewer, Uint8Array>>;
}

/** Each keeps its ticks in memory, also after they have left the window. */
const MOST_BATCHES = 256;

/** Makes one match's killcams a batch at a time. Those of the same ticks that wait together share their work. */
export class KillcamQueue {
  private readonly waiting = new Map<string, Batch>();
  private turn: Promise<unknown> = Promise.resolve();

  /**
   * `key` says which ticks they are, and `prepare` is called at once for the first of a batch. A viewer who has gone
   * when the batch begins gets nothing.
   */
  async add(
    key: string,
    viewer: Viewer,
    prepare: () => ReturnType<typeof prepareKillcams>,
  ): Promise<Uint8Array | undefined> {
    const batch = this.waiting.get(key) ?? this.addBatch(key, prepare);
    batch.viewers.push(viewer);
    return (await batch.made).get(viewer);
  }

  private addBatch(key: string, prepare: () => ReturnType<typeof prepareKillcams>): Batch {
    if (this.waiting.size === MOST_BATCHES) {
      const message = `${MOST_BATCHES} killcams of this room are still waiting to be made. Ask for fewer, or for shorter ones.`;
      throw new DoOverError("rate_limited", message);
    }
    const make = prepare();
    const viewers: Viewer[] = [];
    const made = this.turn.then(async () => {
      // A game that sends each player one asks for them all in this turn of the event loop.
      await new TimeSlicer().rest();
      this.waiting.delete(key);
      const present = viewers.filter((viewer) => viewer.isConnected());
      const clips = present.length > 0 ? await make(present.map(({ identity }) => identity)) : [];
      return new Map(present.map((viewer, i) => [viewer, clips[i]]));
    });
    this.turn = made.then(
      () => undefined,
      () => undefined,
    );
    const batch = { viewers, made };
    this.waiting.set(key, batch);
    return batch;
  }
}
