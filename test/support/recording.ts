import { MemoryTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";

/** An armed recording of `world`, with its errors collected and a way to read its tape. */
export async function record<World extends object>(world: World, options: object = {}) {
  const store = new MemoryTapeStore();
  const recording = new Recording({ world, store, resumeCountdownMs: 0, ...options });
  const errors: any[] = [];
  recording.on("error", (error) => errors.push(error));
  const tapeId = (await recording.arm()).tapeId!;
  return {
    world,
    store,
    recording,
    errors,
    tapeId,
    /** Runs `step` and records a tick of 100 ms, `ticks` times. */
    play(ticks: number, step: (tick: number) => unknown = () => undefined) {
      for (let i = 0; i < ticks; i++) {
        step(recording.status().headTick + 1);
        recording.capture(100);
      }
    },
    async tape() {
      await recording.save();
      return openTape(await store.open(tapeId));
    },
  };
}

/** A recording whose world counts its ticks, 100 ticks in. */
export async function counting(options: object = {}) {
  const match = await record({ n: 0 }, options);
  const count = (ticks: number) => match.play(ticks, () => match.world.n++);
  count(100);
  return { ...match, count };
}
