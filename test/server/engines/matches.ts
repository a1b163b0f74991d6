import { MemoryTapeStore, Recording } from "doover";
import { seeded } from "../../support/random.js";
import type { Start } from "./games.js";

/** A game under a `Recording`. Each tick's input depends only on the seed and the tick. */
export async function match(start: Start, seed: number, store = new MemoryTapeStore()) {
  const held: any = {};
  const recording = new Recording({ world: held, store, resumeCountdownMs: 0 });
  const errors: unknown[] = [];
  recording.on("error", (error) => errors.push(error));
  const game = start(recording, held);
  held.tick = 0;
  const tapeId = (await recording.arm()).tapeId!;
  return {
    ...{ held, recording, game, errors, store, tapeId },
    step(variant = 0) {
      game.step(seeded(seed * 1e6 + variant * 1e3 + ++held.tick));
      recording.capture(16);
      return game.look();
    },
    async goBackTo(tick: number) {
      await recording.seek(tick);
      await recording.commit();
      await recording.resume();
    },
  };
}
