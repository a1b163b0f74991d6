import { schema, t } from "@colyseus/schema";
import { expect, test, vi } from "vitest";
import { Comparer } from "../../../server/graph/comparer.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";

const Mob = schema({ a: t.float64(), b: t.float64() }, "Mob");
class Inheriting {}
Object.assign(Inheriting.prototype, { inherited: 1 });

const MAKERS: Record<string, () => any> = {
  "plain objects": () => ({ a: 1, b: 2 }),
  "objects that inherit a key": () => Object.assign(new Inheriting(), { a: 1, b: 2 }),
  Schemas: () => new Mob({ a: 1, b: 2 }),
};
const NUMBERS = [0, -0, NaN, 1, 0.5, Infinity, 2 ** 40];
const OTHERS = [...NUMBERS, "1", "", null, undefined, false, 1n];
const OWN_KEYS = ["c", 'q"]\n', "0"];

const contents = (mob: any) => [mob.a, mob.b, Object.entries(mob)];

// Sixty objects of a few shapes, for long enough that each shape gets its compiled scan.
test.each(Object.keys(MAKERS))("W2: compiled scans of %s miss no change", async (kind) => {
  const random = seeded(5);
  const make = MAKERS[kind];
  const match = await record({ mobs: Array.from({ length: 60 }, make) });
  const { mobs } = match.world;
  const changes = [
    (mob: any) => (mob[random.pick(["a", "b"])] = random.pick(NUMBERS)),
    (mob: any) => (mob[random.pick(OWN_KEYS)] = random.pick(OTHERS)),
    (mob: any) => Object.hasOwn(mob, "c") && (mob.c = random.pick(OTHERS)),
    (mob: any) => delete mob[random.pick(OWN_KEYS)],
    () => (mobs[random.below(mobs.length)] = make()),
  ];
  const seen = [mobs.map(contents)];
  match.play(400, (tick) => {
    // An idle tick has the next one check keys in another way.
    for (let left = tick % 3 && 4; left > 0; left--) random.pick(changes)(random.pick(mobs));
    seen.push(mobs.map(contents));
  });
  for (let tick = 400; tick >= 0; tick--) {
    await match.recording.seek(tick);
    expect(mobs.map(contents)).toEqual(seen[tick]);
  }
  await match.recording.stop();
  await match.tape();
  expect((await verifyTape(await match.store.open(match.tapeId))).ok).toBe(true);
  expect(match.errors).toEqual([]);
});

test("W2: a number that changes in the tick in which its object leaves or is replaced stays off the tape", async () => {
  const random = seeded(2);
  const make = () => Object.fromEntries(Array.from({ length: 70 }, (_, i) => [`n${i}`, i + 0.5]));
  const match = await record({ mobs: Array.from({ length: 20 }, make) });
  const { mobs } = match.world;
  const seen = [structuredClone(mobs)];
  match.play(130, (tick) => {
    for (const mob of mobs) mob[`n${random.below(70)}`] = random.next();
    // The last is replaced while it is young, and any other once it is in a group.
    const at = tick % 6 === 0 ? mobs.length - 1 : random.below(mobs.length - 1);
    mobs[at].n69 = mobs[at].n0 = -1;
    mobs[at] = make();
    seen.push(structuredClone(mobs));
  });
  await match.recording.stop();
  const tape = await match.tape();
  for (const [tick, mobs] of seen.entries()) expect(await tape.worldAt(tick)).toEqual({ mobs });
  expect((await verifyTape(await match.store.open(match.tapeId))).ok).toBe(true);
});

test("W2 W4: a field that is a number in some objects and not in others is exact, and costs nothing while it stays", async () => {
  const valueOf = vi.fn(() => 1);
  const values = [...OTHERS.filter((value) => !Number.isNaN(value)), { valueOf }];
  const mobs: any[] = Array.from({ length: 60 }, () => ({ was: 1, wasNot: "text", mixed: 0 }));
  const { recording, play, errors } = await record({ mobs });
  const seen = [mobs.map((mob) => ({ ...mob }))];
  play(40, (tick) => {
    mobs.forEach((mob, i) => {
      if (tick > 10 && tick < 30)
        mob[tick % 2 ? "was" : "wasNot"] = values[(i + tick) % values.length];
    });
    seen.push(mobs.map((mob) => ({ ...mob })));
  });
  const compare = vi.spyOn(Comparer.prototype, "compare");
  recording.capture(100);
  expect(compare.mock.calls.length).toBe(0);
  compare.mockRestore();
  for (let tick = 40; tick >= 0; tick--) {
    await recording.seek(tick);
    expect(mobs).toEqual(seen[tick]);
  }
  expect([valueOf.mock.calls.length, errors]).toEqual([0, []]);
});

test("C9: a scan that throws in one recording leaves nothing behind for another", async () => {
  const mobsOf = (length: number): any[] => Array.from({ length }, () => ({ torn: 1, by: "" }));
  const [large, small] = [await record({ mobs: mobsOf(60) }), await record({ mobs: mobsOf(2) })];
  for (const { play } of [large, small]) play(10);
  const { mobs } = large.world;
  for (const mob of mobs) mob.by = "a throw";
  Object.defineProperty(mobs[30], "torn", { get: () => expect.unreachable() });
  large.play(1);
  small.play(1);
  expect([large.errors.map(({ code }) => code), small.errors]).toEqual([["capture_failed"], []]);
});
