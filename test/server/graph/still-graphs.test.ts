import assert from "node:assert/strict";
import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { useChunksOf } from "../../support/chunks.js";
import { assertPicture, picture } from "../../support/graphs.js";
import { seeded, type Random } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";
import { endScrub } from "./scrub-round.js";

const SEEDS = Number(process.env.SEEDS ?? 40);
const PARTS = ["s", "t", "u"];

const frozen = (depth: number): object => Object.freeze({ a: depth ? frozen(depth - 1) : 1 });

function grow(random: Random, depth = 2): unknown {
  if (depth === 0)
    return random.pick([1, new Uint8Array(2), [1], { v: 0 }, { v: 0, password: "hush" }]);
  const below = () => grow(random, depth - 1);
  if (random.chance(0.3)) return frozen(depth);
  if (random.chance(0.15)) return Object.freeze({ a: below() });
  return { a: below(), b: below(), v: 0 };
}

/** Each tracker is pinned as often as it says, and has a path that ends. */
function assertPinned(recording: any) {
  const live = [...recording.parts.control.live.journal.trackers.live];
  const pinned = live.flatMap((tracker) => tracker.pinned ?? []);
  for (const tracker of live) {
    assert.equal(tracker.pins, pinned.filter((one) => one === tracker).length);
    for (let at = tracker, steps = 0; at; at = at.parent) assert(++steps <= live.length);
  }
}

test.each(Array.from({ length: SEEDS }, (_, seed) => seed))(
  "W3: still, frozen and redacted parts that overlap and move are exact through do-overs (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    useChunksOf([1, 1, 20, 8192][seed % 4]);
    const world: any = { noise: "", s: grow(random), t: grow(random), u: grow(random) };
    const match = await record(world, {
      still: random.pick([["s"], ["s", "s.a"], ["s.*", "t.a"], []]),
      redact: random.pick([[], [], ["s.a"], ["s.*.a"], ["u"]]),
      restorePointMs: seed % 5 === 4 ? 300 : 0,
      windowSeconds: random.pick([5, 600]),
    });
    const { recording } = match;
    const objects = () => [...picture(world).keys()].slice(1) as any[];
    const counters = () => objects().filter((one) => "v" in one);
    const value = () => (random.chance(0.35) ? random.pick(objects()) : grow(random));
    const edit = (object: any) => {
      if (Object.isFrozen(object)) return;
      if (object instanceof Uint8Array) object[0]++;
      else if (Array.isArray(object)) object[0] = value();
      else if (random.chance(0.5)) object.v++;
      else object[random.pick(["a", "b"])] = value();
      recording.changed(object);
    };
    const changes = [
      () => recording.still(random.pick(objects())),
      () => (world[random.pick(PARTS)] = value()),
      () => edit(random.pick(objects())),
      () => edit(random.pick(objects())),
    ];
    const history = [picture(world)];
    for (let round = 0; round < 5; round++) {
      const restlessness = random.pick([0.02, 0.1, 0.4]);
      match.play(3 + random.below(50), () => {
        world.noise = Array.from({ length: 20 }, () => random.next()).join();
        if (random.chance(restlessness)) random.pick(changes)();
        history.push(picture(world));
      });
      // The pause has to find these, for which `changed` is forgotten.
      for (const one of counters()) if (random.chance(0.05)) one.v++;
      let { tick } = await recording.pause();
      if (tick === history.length) history.push(picture(world));
      for (let seeks = 0; seeks < 4; seeks++) {
        ({ tick } = await recording.seek(Math.max(0, tick + random.below(30) - 20)));
        assertPicture(world, history[tick]);
      }
      if (random.chance(0.3)) for (const one of counters()) one.v = 99;
      await endScrub(recording, random, history, (objects) => {
        assertPicture(world, objects);
        assertTidy(recording);
      });
      assertPinned(recording);
      await recording.resume();
    }
    await recording.stop();
    expect((await verifyTape((await match.tape()).file.source)).ok).toBe(true);
    expect(match.errors).toEqual([]);
  },
);
