import { MemoryTapeStore, Recording } from "doover";
import { DoOver } from "doover/colyseus";
import { bitecs, cannon, matter, rapier } from "doover/engines";
import { expect, test } from "vitest";
import { bitecs3Game, bitecs4Game, cannonGame, freshCopy, loadRapier } from "./games.js";
import { match } from "./matches.js";

const recordingOf = (world: object, store = new MemoryTapeStore()) =>
  new Recording({ world, store, resumeCountdownMs: 0 });

async function commitAt(recording: Recording, tick: number) {
  await recording.seek(tick);
  await recording.commit();
  await recording.resume();
}

test("a wrong argument is named, with the line to write", async () => {
  const [RAPIER, Matter, CANNON] = [
    await loadRapier(),
    freshCopy("matter-js"),
    freshCopy("cannon-es"),
  ];
  const [ecs3, ecs4] = [freshCopy("bitecs3"), freshCopy("bitecs")];
  const doover = recordingOf({});
  const calls: [any, object, object][] = [
    [rapier, RAPIER, new RAPIER.World({ x: 0, y: 0 })],
    [matter, Matter, Matter.Engine.create()],
    [cannon, CANNON, new CANNON.World()],
    [bitecs, ecs3, ecs3.createWorld()],
    [bitecs, ecs4, ecs4.createWorld()],
  ];
  for (const [helper, library, world] of calls) {
    expect(() => helper(undefined, library, world)).toThrow(/takes first the room's DoOver/);
    expect(() => helper(doover, world, library)).toThrow(/takes second the whole library/);
    expect(() => helper(doover)).toThrow(/takes second the whole library/);
    expect(() => helper(doover, library)).toThrow(`: ${helper.name}(doover, `);
    expect(() => helper(doover, library, {})).toThrow(/takes third/);
    expect(() => helper(new DoOver(), library, world)).toThrow(/from `onCreate` on/);
    helper(doover, library, world);
    helper(doover, library, world);
  }
  expect(() => bitecs(doover, ecs3, ecs4.createWorld())).toThrow(/same library/);
  expect(() => cannon(doover, freshCopy("cannon-es"), new CANNON.World())).toThrow(/same library/);
  const Tag = ecs3.defineComponent();
  expect(() => bitecs(doover, ecs3, ecs3.createWorld(), Tag)).toThrow(/components by name/);
  expect(() =>
    doover.slice("mine", { capture() {}, restore() {}, covers: "physics" as any }),
  ).toThrow(/list of paths or classes/);
});

test("a Rapier world is warned of until a helper or a slice covers it", async () => {
  const RAPIER = await loadRapier();
  const warnedOf = async (cover: (doover: Recording, physics: any) => void) => {
    const physics = new RAPIER.World({ x: 0, y: -10 });
    const doover = recordingOf({ physics });
    cover(doover, physics);
    await doover.arm();
    doover.capture(16);
    const paths = (await doover.seek(0)).warnings?.map(({ path }) => path) ?? [];
    return { paths, late: () => rapier(doover, RAPIER, physics) };
  };
  const own = (covers: any[]) => (doover: Recording) =>
    doover.slice("physics", { capture: () => 0, restore() {}, covers });
  const bare = await warnedOf(own(["elsewhere"]));
  expect(bare.paths).toEqual(["physics"]);
  expect(bare.late).toThrow(/already being recorded/);
  expect((await warnedOf(own(["physics"]))).paths).toEqual([]);
  expect((await warnedOf(own([RAPIER.World]))).paths).toEqual([]);
  expect((await warnedOf((doover, world) => rapier(doover, RAPIER, world))).paths).toEqual([]);
});

test("a Rapier world that was freed for the next round comes back, with its bodies", async () => {
  const RAPIER = await loadRapier();
  const held: any = {};
  const doover = recordingOf(held);
  const newRound = () => {
    held.world?.free();
    rapier(doover, RAPIER, (held.world = new RAPIER.World({ x: 0, y: -10 })));
    return held.world.createRigidBody(RAPIER.RigidBodyDesc.dynamic().setAdditionalMass(1));
  };
  const step = () => (held.world.step(), doover.capture(16));
  const body = newRound();
  await doover.arm();
  const heights = [0, 1, 2].map(() => (step(), body.translation().y));
  expect(heights[2]).toBeLessThan(heights[1]);
  for (let again = 0; again < 2; again++) {
    newRound();
    step();
    await commitAt(doover, 2);
    expect(body.translation().y).toBe(heights[1]);
    step();
    expect(body.translation().y).toBe(heights[2]);
  }
});

test("Matter.js's counters never go back, and move past a loaded world", async () => {
  const store = new MemoryTapeStore();
  const begin = () => {
    const Matter = freshCopy("matter-js");
    const held = { engine: Matter.Engine.create(), spare: undefined as any };
    const doover = recordingOf(held, store);
    matter(doover, Matter, held.engine);
    return { Matter, held, doover };
  };
  const { Matter, held, doover } = begin();
  const { tapeId } = await doover.arm();
  const make = (Library: any) =>
    Library.Bodies.circle(0, 0, 1, { collisionFilter: { group: Library.Body.nextGroup(true) } });
  const discarded = (held.spare = make(Matter));
  doover.capture(16);
  await commitAt(doover, 0);
  const kept = (held.spare = make(Matter));
  expect(kept.id).toBeGreaterThan(discarded.id);
  doover.capture(16);
  await doover.stop();
  await doover.save();

  const fresh = begin();
  await fresh.doover.load(tapeId!);
  await fresh.doover.seek(1);
  const next = make(fresh.Matter);
  expect(next.id).toBeGreaterThan(kept.id);
  expect(next.collisionFilter.group).toBeLessThan(kept.collisionFilter.group);
});

test("two cannon-es worlds never hold the same contact", async () => {
  const start = await cannonGame();
  const pair = [await match(start, 1), await match(start, 2)];
  const contacts = pair.map(() => new Set());
  for (let tick = 0; tick < 25; tick++) {
    pair.forEach((one, i) => {
      one.step();
      for (const contact of one.held.world.contacts) contacts[i].add(contact);
    });
  }
  expect(contacts[0].size).toBeGreaterThan(0);
  expect([...contacts[0]].filter((contact) => contacts[1].has(contact))).toEqual([]);
});

test("bitECS 0.3 gives a removed entity's id to no other world, and reuses it in its own", async () => {
  const ecs = freshCopy("bitecs3");
  ecs.setDefaultSize(400);
  ecs.setRemovedRecycleThreshold(0);
  const Score = ecs.defineComponent({ value: ecs.Types.ui8 });
  const [world, other] = [ecs.createWorld(), ecs.createWorld()];
  const doover = recordingOf({ world });
  bitecs(doover, ecs, world);
  const id = ecs.addEntity(world);
  ecs.addComponent(world, Score, id);
  Score.value[id] = 7;
  await doover.arm();
  ecs.removeEntity(world, id);
  expect(ecs.addEntity(other)).not.toBe(id);
  const used = new Set();
  for (let i = 0; i < 1000; i++) {
    const passing = ecs.addEntity(world);
    used.add(passing);
    Score.value[passing] = 1;
    ecs.removeEntity(world, passing);
  }
  expect(used.has(id)).toBe(true);
  doover.capture(16);
  await commitAt(doover, 0);
  expect([ecs.getAllEntities(world), Score.value[id]]).toEqual([[id], 7]);
});

test.each([
  ["0.3", bitecs3Game],
  ["0.4", bitecs4Game],
])(
  "bitECS %s refuses a tape whose entities another match has, and changes neither",
  async (_, load) => {
    const start = await load();
    const first = await match(start, 1);
    for (let i = 0; i < 15; i++) first.step();
    await first.recording.stop();
    await first.recording.save();
    const second = await match(start, 2, first.store);
    for (let i = 0; i < 15; i++) second.step();
    await second.recording.stop();
    await second.recording.discard();
    const looks = () => [first.game.look(), second.game.look()];
    const before = looks();
    const loading = second.recording.load(first.tapeId).then(() => second.recording.seek(15));
    await expect(loading).rejects.toThrow(/in use by another world/);
    expect(looks()[0]).toEqual(before[0]);
    if (second.recording.status().state === "reviewing") await second.recording.cancel();
    expect(looks()).toEqual(before);
  },
);
