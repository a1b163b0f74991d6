import { MemoryTapeStore } from "doover";
import { resumeMatch } from "doover/colyseus";
import { expect, test, vi } from "vitest";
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
  const build = (from: Modules, setUpSeed: number, isFirst = false) => {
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
    return game(setUp, store, options);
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
  return { fields, build, store, play, isSameProcess, isArmedLate, steps: 1 + roll(12) };
}

const outside = ({ data, shared }: Modules) => structuredClone({ data, shared });

interface Journey {
  Today: any;
  store: MemoryTapeStore;
  tape: string;
  tick: number;
  /** Is given each status whose warnings someone would have seen. */
  see(status: any): void;
}

async function resumed({ Today, store, tape, see }: Journey, at?: number) {
  create.server().server.define("random", Today);
  const next = create.existing((await resumeMatch("random", { store, tape, at })).roomId);
  see(next.doover.status());
  return next;
}

async function commitAt({ tick, see }: Journey, next: any, ...first: string[]) {
  for (const text of [...first, `seek ${tick >> 1}`, `seek ${tick}`]) await next.doover.run(text);
  see(next.doover.status());
  await next.doover.commit().catch((error: any) => {
    expect(next.doover.status().warnings.map(({ code }: any) => code)).toContain("cannot_rebuild");
    throw error;
  });
  return next;
}

/** Each gives a room that is paused at the tick. */
const WAYS = {
  async "a commit after `load`"(journey: Journey) {
    const next = await create(journey.Today, {}, "random");
    if (next.doover.status().state !== "idle") await next.doover.pause();
    return commitAt(journey, next, `load ${journey.tape}`);
  },
  "`resumeMatch`": (journey: Journey) => resumed(journey, journey.tick),
  "a do-over to before `resumeMatch`": async (journey: Journey) =>
    commitAt(journey, await resumed(journey)),
};

async function goOnAndCompare(seed: number, way: (journey: Journey) => Promise<any>) {
  const { fields, build, store, play, isSameProcess, isArmedLate, steps } = randomGame(seed);
  const old = modulesOf(["e", "t"]);
  const today = isSameProcess ? old : modulesOf(seed % 2 ? ["t", "e"] : ["e", "t"]);
  const first = await create(build(old, seed + 1, true), {}, "random");
  if (isArmedLate) {
    play(first.room, old, seed + 2, 4);
    await first.doover.arm();
  }
  play(first.room, old, seed + 3, steps);
  const { tapeId: tape, headTick: tick } = first.doover.status();
  const expected = play(first.room, old, seed + 4, 8);
  await first.doover.stop();
  await first.doover.save();

  const before = outside(today);
  const warnings: any[] = [];
  const see = (status: any) => warnings.push(...(status.warnings ?? []));
  const next = await way({ Today: build(today, seed + 5), store, tape, tick, see }).catch(
    (error) => error,
  );
  const what = `room ${seed}: ${fields.join(" ")}`;
  expect(outside(today), what).toEqual(before);
  if (next instanceof Error) {
    expect([Object(next).code, next.message], what).toEqual([
      "cannot_rebuild",
      expect.stringMatching(/rebuilt: f\d/),
    ]);
    // Colyseus prints what a failed `onCreate` threw.
    vi.mocked(console.error).mockClear();
    return "refused";
  }
  const { room, doover } = next;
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

test.each(Object.entries(WAYS))(
  "by %s, a random room goes on as the same match, or a warning or a refusal names the path",
  async (_, way) => {
    const outcomes = { same: 0, warned: 0, refused: 0 };
    for (let seed = 1; seed <= ROOMS; seed++) outcomes[await goOnAndCompare(seed, way)]++;
    if (process.env.REBUILD_ROOMS) console.log(outcomes);
    // Warning of everything would pass too.
    expect(outcomes.same).toBeGreaterThanOrEqual(ROOMS / 5);
  },
  300_000,
);
