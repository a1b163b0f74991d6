import { MemoryTapeStore } from "doover";
import { expect, test, vi } from "vitest";
import { Classifier } from "../../../server/graph/classify.js";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, warned } from "./going-on.js";

test.each([30_000, 50_000])(
  "a join beside %i tiles looks at few of them, and what it makes is still the new room's own",
  async (length) => {
    const store = new MemoryTapeStore();
    const setUp = (room: any) => {
      room.tiles = Array.from({ length }, (_, x) => ({ x }));
      room.logs = [];
    };
    class Large extends game(setUp, store, { identify: () => "ann", still: ["tiles"] }) {
      declare logs: unknown[];
      onJoin() {
        const lines: number[] = [];
        this.logs.push({ lines, write: (n: number) => lines.push(n) });
      }
    }
    const first = await create(Large, {}, "large");
    const classified = vi.spyOn(Classifier.prototype, "adapterFor");
    await first.join();
    expect(classified.mock.calls.length).toBeLessThan(5000);
    classified.mockRestore();
    first.room.logs[0].write(1);
    pass(100);
    const match = await handOver(first, async () => {
      const second = await create(Large, {}, "large");
      await second.join();
      return second;
    });
    expect(warned(match)).toEqual([]);
    await goOn(match);
    match.room.logs[0].write(2);
    expect(match.room.logs[0].lines).toEqual([1, 2]);
  },
);
