import { MemoryTapeStore, Recording } from "doover";
import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { table } from "./table.js";

test("annotations are merged into the metadata, live and saved, and outlast a do-over", async () => {
  const { recording, store } = await table({ metadata: { map: "desert", round: 1 } });
  const score = { ann: 1 };
  recording.annotate({ round: 2, score });
  score.ann = 99;
  await recording.back(5);
  await recording.commit();
  await recording.save();
  const metadata = { map: "desert", round: 2, score: { ann: 1 } };
  expect((await store.list())[0].metadata).toEqual(metadata);
  const { tapeId } = await recording.stop();
  recording.annotate({ winner: "ann" });
  await recording.save();
  const { info } = await openTape(await store.open(tapeId));
  expect(info.metadata).toEqual({ ...metadata, winner: "ann" });
  expect((await store.list())[0].metadata).toEqual(info.metadata);
});

test("an annotation from before the first recording goes on its tape, and a late one on none", async () => {
  const store = new MemoryTapeStore();
  const recording = new Recording({ world: {}, store });
  const errors = [];
  recording.on("error", ({ message }) => errors.push(message));
  const record = async () => {
    await recording.arm();
    const { tapeId } = await recording.stop();
    await recording.save();
    return (await store.list({ ids: [tapeId] }))[0].metadata;
  };
  recording.annotate({ league: "A" });
  expect(await record()).toEqual({ league: "A" });
  recording.annotate({ winner: "ann" });
  expect([await record(), errors]).toEqual([null, [expect.stringContaining("before `stop`")]]);
});

test("annotating in every step costs only what changes, and is bounded", async () => {
  const { recording, errors } = await table();
  const size = async () => (await recording.save(), recording.stats().tapeBytes);
  recording.annotate({ notes: "x".repeat(400_000), turn: 0 });
  const before = await size();
  for (let i = 0; i < 20; i++) recording.annotate({ notes: "x".repeat(400_000), turn: i % 2 });
  expect((await size()) - before).toBeLessThan(2000);
  for (const letter of "yz") recording.annotate({ notes: letter.repeat(400_000) });
  expect(errors).toEqual([expect.stringContaining("bytes of annotations")]);
});

test("an annotation that no tape can hold is refused by name", async () => {
  const { recording } = await table();
  const cycle = {};
  Object.assign(cycle, { cycle });
  for (const data of [null, "won", [1], new Map()])
    expect(() => recording.annotate(data as never)).toThrow(/plain object/);
  expect(() => recording.annotate(cycle)).toThrow(/has a cycle/);
  const other = await table({ metadata: "ranked" });
  expect(() => other.recording.annotate({ a: 1 })).toThrow(/`metadata` option/);
});
