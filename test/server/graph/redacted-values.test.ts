import { expect, test } from "vitest";
import { useChunksOf } from "../../support/chunks.js";
import { record } from "../../support/recording.js";

async function doOver({ recording }: any, tick: number) {
  await recording.seek(tick);
  await recording.commit();
  await recording.resume();
}

test("a credential in a frozen or a still object outlasts a commit that has left the window", async () => {
  useChunksOf(1);
  const world = { config: Object.freeze({ apiKey: "k" }), door: { hp: 1, password: "p" } };
  const match = await record(world, { still: ["door"], windowSeconds: 5 });
  const { recording, play } = match;
  play(5);
  await doOver(match, 3);
  play(300);
  play(1, () => (world.door.hp++, recording.changed(world.door)));
  await recording.seek(290);
  expect(world).toEqual({ config: { apiKey: "k" }, door: { hp: 1, password: "p" } });
  await recording.cancel();
  expect([world.door, match.errors]).toEqual([{ hp: 2, password: "p" }, []]);
});

test.each([1, 70])("a credential that was set at tick %i outlasts `redo`", async (setAt) => {
  const world = { password: "old" };
  const { recording, play } = await record(world, { windowSeconds: 5 });
  play(100, (tick) => tick === setAt && (world.password = "new"));
  await recording.seek(55);
  await recording.commit();
  await recording.redo();
  await recording.resume();
  play(46);
  await recording.seek(98);
  expect(world.password).toBe("new");
});

test("a credential that has changed and changed back is shown at every tick, after two commits", async () => {
  const world = { password: "a" };
  const match = await record(world);
  match.play(30, (tick) => (world.password = tick >= 10 && tick < 20 ? "b" : "a"));
  await doOver(match, 5);
  match.play(5, (tick) => tick === 9 && (world.password = "c"));
  await doOver(match, 8);
  const shown = [];
  for (const tick of [7, 6, 2]) shown.push((await match.recording.seek(tick), world.password));
  expect(shown).toEqual(["a", "a", "a"]);
});

test("a review of a match's own tape shows a frozen object that has a redacted field", async () => {
  const hand = (card: number) => ({ top: Object.freeze({ card }) });
  const world = { hand: hand(1) };
  const { recording, play, tapeId } = await record(world, { redact: ["hand.*.card"] });
  play(5, (tick) => tick === 3 && (world.hand = hand(2)));
  await recording.pause();
  await recording.save();
  await recording.load(tapeId);
  expect(world.hand.top.card).toBe(1);
  await recording.seek(4);
  expect(world.hand.top.card).toBe(2);
});
