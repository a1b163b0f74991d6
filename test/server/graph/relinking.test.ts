import { schema, t } from "@colyseus/schema";
import { expect, test } from "vitest";
import { record } from "../../support/recording.js";
import { assertTidy } from "./journal-check.js";

async function bytesOf({ recording, store, tapeId }: any) {
  await recording.save();
  const source = await store.open(tapeId);
  return Buffer.from(await source.read(0, source.size));
}

test("W3: an object keeps its id when it moves up or down the world, and a cycle that is cut off leaves", async () => {
  const card: any = { face: { n: 1 } };
  card.face.card = card;
  const world = { top: [] as any[], deep: { down: { pile: [card] } } };
  const { recording, play } = await record(world);
  const { trackers } = recording.parts.control.live!.journal;
  const { id } = trackers.find(card.face)!;
  const { pile } = world.deep.down;
  for (const [from, to] of [
    [pile, world.top],
    [world.top, pile],
  ]) {
    play(1, () => (to.push(from.pop()), card.face.n++));
    assertTidy(recording);
    expect(trackers.find(card.face)?.id).toBe(id);
  }
  play(1, () => pile.pop());
  assertTidy(recording);
  expect(trackers.find(card)).toBeUndefined();
  await recording.seek(1);
  expect([world.top[0] === card, card.face.n]).toEqual([true, 2]);
});

test("what is done to an object as it leaves the world is not recorded", async () => {
  const world = { users: [{ note: "" }] };
  const match = await record(world);
  match.play(5);
  match.play(1, () => (world.users.pop()!.note = "after-leaving"));
  expect((await bytesOf(match)).includes("after-leaving")).toBe(false);
});

test("P5: a player who comes under a redacted path keeps that tick's secrets off the tape", async () => {
  const old = { pin: 0 };
  const world = { order: [old], players: new Map<string, object>() };
  const { play, tape } = await record(world, { redact: ["players.*.pin"] });
  play(300);
  play(1, () => {
    old.pin = 1234;
    world.order.push({ pin: 5678 });
    world.order.forEach((player, i) => world.players.set(`p${i}`, player));
  });
  const { order } = await (await tape()).stateAt<any>(301);
  expect(order).toEqual([{ pin: "[redacted]" }, { pin: "[redacted]" }]);
});

test("the still option declares what is at its paths, now or later", async () => {
  const tiles = () => Array.from({ length: 100 }, () => ({ kind: 0 }));
  const world = { levels: new Map([["a", { tiles: tiles(), n: 0 }]]) };
  const { recording, play } = await record(world, { still: ["levels.*.tiles"] });
  const compared = () =>
    recording.stats().costliestPaths.reduce((sum, { values }) => sum + values, 0);
  play(1, () => world.levels.set("b", { tiles: tiles(), n: 0 }));
  play(2, () => world.levels.get("b")!.n++);
  expect(compared()).toBeLessThan(50);
  const tile = world.levels.get("b")!.tiles[7];
  play(1, () => ((tile.kind = 1), recording.changed(tile)));
  await recording.seek(2);
  expect([tile.kind, world.levels.get("b")!.n]).toEqual([0, 1]);
  await recording.commit();
  await recording.resume();
  play(2);
  expect(compared()).toBeLessThan(50);
});

test("W5: between restore points, a pool may hand a Schema from one recording to another", async () => {
  const Shot = schema({ x: t.float64() }, "Shot");
  const State = schema({ shots: t.array(Shot) }, "State");
  const shot = new Shot({ x: 0 });
  const [a, b] = [new State(), new State()];
  a.shots.push(shot);
  const [first, second] = [await record(a, { restorePointMs: 1000 }), await record(b)];
  first.play(1, () => a.shots.pop());
  second.play(1, () => b.shots.push(shot));
  second.play(2, () => shot.x++);
  first.play(20);
  await second.recording.seek(2);
  expect([shot.x, first.errors, second.errors]).toEqual([1, [], []]);
});
