import { MemoryTapeStore } from "doover";
import { expect, test, vi } from "vitest";
import { LiveNodes } from "../../../server/rebuild/live-nodes.js";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, warned } from "./going-on.js";

const TILES = 40_001;

test("a join does not index a list that holds most of the world, and still knows its items for old", async () => {
  const setUp = (room: any) => {
    room.tiles = Array.from({ length: TILES }, (_, x) => ({ x }));
    room.logs = [];
  };
  class Large extends game(setUp, new MemoryTapeStore(), { identify: () => "ann" }) {
    declare tiles: unknown[];
    declare logs: unknown[];
    onJoin() {
      const lines: number[] = [];
      this.logs.push(this.tiles.at(-1), { lines, write: (n: number) => lines.push(n) });
    }
  }
  const first = await create(Large, {}, "large");
  const indexed = vi.spyOn(LiveNodes.prototype, "refTo");
  await first.join();
  expect(indexed.mock.calls.length).toBeLessThan(1000);
  indexed.mockRestore();
  first.room.logs[1].write(1);
  pass(100);
  const match = await handOver(first, async () => {
    const second = await create(Large, {}, "large");
    await second.join();
    return second;
  });
  expect(warned(match)).toEqual([]);
  await goOn(match);
  const { logs, tiles } = match.room;
  logs[1].write(2);
  expect([logs[0] === tiles.at(-1), logs[1].lines]).toEqual([true, [1, 2]]);
});
