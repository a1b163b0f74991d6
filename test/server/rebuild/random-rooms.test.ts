import { MemoryTapeStore } from "doover";
import { expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { create, game } from "./going-on.js";
import { FEATURES, dice, modulesOf, type Modules } from "./random-rooms.js";

const ROOMS = Number(process.env.REBUILD_ROOMS ?? 24);
const KINDS = Object.keys(FEATURES);

/** A game with some of the features, each in a field of its own. */
function randomGame(seed: number) {
  const roll = dice(seed);
  const fields = Array.from({ length: 1 + roll(4) }, (_, i) => [
    `f${i}`,
    KINDS[roll(KINDS.length)],
  ]);
  const [namesConstants, isSameSetUp, isSameProcess, isArmedLate] = [2, 2, 4, 4].map(
    (n) => roll(n) === 0,
  );
  const isOldTape = seed % 3 === 0;
  const store = new MemoryTapeStore();
  const open = (from: Modules, setUpSeed: number, isFirst = false) => {
    const setUp = (room: any) => {
      // The first release put no origins, constants or classes' code on its tapes.
      if (isOldTape && isFirst) room.plugins.doover.parts.context.origins.mark = undefined;
      for (const [field, kind] of fields)
        FEATURES[kind].setUp(room, field, from, dice(isSameSetUp ? seed : setUpSeed));
    };
    const options = {
      classes: [from.Rat, from.Bat, from.Purse, from.Counter],
      autoArm: !isArmedLate,
      ...(namesConstants && { constants: from.data }),
    };
    return create(game(setUp, store, options), {}, "random");
  };
  /** What each field shows at each of some steps. */
  const play = (room: any, from: Modules, playSeed: number, steps: number) => {
    const seen = new Map(fields.map(([field]) => [field, [] as string[]]));
    for (let step = 0; step < steps; step++) {
      fields.forEach(([field, kind], i) => {
        const look = FEATURES[kind].act(room, field, from, dice(playSeed * 997 + step * 31 + i));
        seen.get(field)!.push(JSON.stringify(look));
      });
      pass(50);
    }
    return seen;
  };
  return { fields, open, play, isSameProcess, isArmedLate, steps: 1 + roll(12) };
}

const outside = ({ data, shared }: Modules) => structuredClone({ data, shared });

async function goOnAndCompare(seed: number) {
  const { fields, open, play, isSameProcess, isArmedLate, steps } = randomGame(seed);
  const old = modulesOf(["e", "t"]);
  const today = isSameProcess ? old : modulesOf(seed % 2 ? ["t", "e"] : ["e", "t"]);
  const first = await open(old, seed + 1, true);
  if (isArmedLate) {
    play(first.room, old, seed + 2, 4);
    await first.doover.arm();
  }
  play(first.room, old, seed + 3, steps);
  const { tapeId, headTick } = await first.doover.stop();
  await first.doover.save();
  const expected = play(first.room, old, seed + 4, 8);

  const { room, doover } = await open(today, seed + 5);
  const before = outside(today);
  if (!isArmedLate) await doover.pause();
  for (const text of [`load ${tapeId}`, `seek ${seed % headTick}`, `seek ${headTick}`])
    await doover.run(text);
  const { warnings } = doover.status();
  const refusal = await doover.commit().then(
    () => undefined,
    (error: any) => error,
  );
  const what = `room ${seed}: ${fields.join(" ")}`;
  expect(outside(today), what).toEqual(before);
  if (refusal) {
    expect([refusal.code, refusal.message], what).toEqual([
      "cannot_rebuild",
      expect.stringMatching(/rebuilt: f\d/),
    ]);
    expect(
      warnings.map(({ code }: any) => code),
      what,
    ).toContain("cannot_rebuild");
    return "refused";
  }
  await doover.resume();
  const actual = play(room, today, seed + 4, 8);
  const isNamed = (field: string) => warnings.some(({ path }: any) => path.split(".")[0] === field);
  for (const [field, kind] of fields) {
    // Two fields with the one shared object have one path between them.
    const isExcused = fields.some(
      (other) => isNamed(other[0]) && (other[0] === field || isShared(kind, other[1])),
    );
    if (!isExcused) expect(actual.get(field), `${what}: ${field}`).toEqual(expected.get(field));
  }
  expect(outside(today).data, what).toEqual(before.data);
  return warnings.length > 0 ? "warned" : "same";
}

const isShared = (kind: string, other: string) =>
  [/shared/, /plainConstant/i, /frozenConstant/i].some(
    (same) => same.test(kind) && same.test(other),
  );

test("a random room goes on as the same match, or a warning or a refusal names the path", async () => {
  const outcomes = { same: 0, warned: 0, refused: 0 };
  for (let seed = 1; seed <= ROOMS; seed++) outcomes[await goOnAndCompare(seed)]++;
  if (process.env.REBUILD_ROOMS) console.log(outcomes);
  // Warning of everything would pass too.
  expect(outcomes.same).toBeGreaterThanOrEqual(ROOMS / 5);
}, 300_000);
