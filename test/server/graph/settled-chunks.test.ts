import { expect, test, vi } from "vitest";
import { Comparer } from "../../../server/graph/comparer.js";
import { SegmentBuilder } from "../../../shared/timeline/builder.js";
import { useChunksOf } from "../../support/chunks.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";

const TILES = 30_000;
/** What two chunks of tiles hold, at most. */
const FEW = 4000;

/** Eight ticks in, with one tile edited in the sixth. */
async function level(kind: "still" | "frozen" = "still", length = TILES) {
  const tiles = Array.from({ length }, (_, hp) => ({ hp }));
  if (kind === "frozen") for (const part of [tiles, ...tiles]) Object.freeze(part);
  const world = { n: 0, tiles };
  const match = await record(world, { still: kind === "still" ? ["tiles"] : [] });
  match.play(8, (tick) => {
    world.n = tick;
    if (tick !== 6 || kind === "frozen") return;
    tiles[7].hp = -1;
    match.recording.changed(tiles[7]);
  });
  return { ...match, live: (match.recording as any).parts.control.live };
}

/** How many objects `work` reads one by one, and how many it encodes. */
async function countsOf(work: () => Promise<unknown>) {
  const spies = [
    vi.spyOn(Comparer.prototype, "compare"),
    vi.spyOn(SegmentBuilder.prototype, "create"),
  ];
  await work();
  const counts = spies.map((spy) => spy.mock.calls.length);
  for (const spy of spies) spy.mockRestore();
  return counts;
}

test.each(["still", "frozen"] as const)(
  "a seek and a commit decode, read and encode few %s objects that have not changed",
  async (kind) => {
    const { recording, world, live, play, tape } = await level(kind);
    for (const tick of [4, 2]) {
      const sought = await countsOf(() => recording.seek(tick));
      expect([world.n, world.tiles[7].hp]).toEqual([tick, 7]);
      const { world: shown } = live.frameAt(tick);
      expect(shown.size).toBeGreaterThan(TILES);
      const committed = await countsOf(() => recording.commit());
      expect(Math.max(shown.decoded.size, ...sought, ...committed)).toBeLessThan(FEW);
      assertTidy(recording);
      await recording.resume();
    }
    play(1, () => (world.n = 99));
    expect(await (await tape()).worldAt(3)).toEqual(world);
  },
);

test("with a chunk for each still object, a seek decodes only those that changed", async () => {
  useChunksOf(1);
  const { recording, live } = await level("still", 500);
  await recording.seek(4);
  expect(live.frameAt(4).world.decoded.size).toBeLessThan(20);
});

test("a pause finds an edit for which `changed` was forgotten, and reads little else", async () => {
  const { recording, world, tape } = await level();
  world.tiles[20_000].hp = -2;
  expect(Math.max(...(await countsOf(() => recording.pause())))).toBeLessThan(100);
  const { headTick } = recording.status();
  await recording.seek(8);
  expect(world.tiles[20_000].hp).toBe(20_000);
  await recording.cancel();
  expect(world.tiles[20_000].hp).toBe(-2);
  expect(await (await tape()).worldAt(headTick)).toEqual(world);
});

test("`redo` brings back an edit among settled objects", async () => {
  const { recording, world, tape } = await level();
  await recording.seek(2);
  await recording.commit();
  await recording.redo();
  expect([world.n, world.tiles[7].hp]).toEqual([8, -1]);
  assertTidy(recording);
  expect(await (await tape()).worldAt(8)).toEqual(world);
});

test.each(["path", "call"])(
  "a frozen part that is declared still by %s stays on the tape after a commit",
  async (how) => {
    const { freeze } = Object;
    const world = { n: 0, config: freeze({ level: freeze({ tiles: freeze([1, 2]) }) }) };
    const still = how === "path" ? ["config.level"] : [];
    const { recording, play, tape } = await record(world, { still });
    if (how === "call") recording.still(world.config.level);
    play(5, () => world.n++);
    await recording.seek(3);
    await recording.commit();
    await recording.resume();
    play(2, () => world.n++);
    assertTidy(recording);
    expect(await (await tape()).worldAt(5)).toEqual(world);
  },
);
