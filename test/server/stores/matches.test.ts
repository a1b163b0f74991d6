import { mkdirSync, rmSync } from "node:fs";
import { FileTapeStore } from "doover";
import { expect, test } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { tempDir } from "./temp.js";
import { table } from "../control/table.js";

test("a kept tape is still kept after it is named", async () => {
  const { recording, store } = await table();
  const { tapeId } = await recording.stop();
  await recording.save();
  await store.keep(tapeId);
  await recording.run(`name ${tapeId} final`);
  expect(await store.list()).toMatchObject([{ id: tapeId, name: "final", kept: true }]);
});

test.each([true, false])(
  "a match whose folder is deleted under it is saved whole (the folder is made again: %s)",
  async (remade) => {
    const store = new FileTapeStore(tempDir());
    const { recording, play, errors } = await table({ store });
    await recording.save();
    rmSync(store.dir, { recursive: true });
    if (remade) mkdirSync(store.dir);
    play(10);
    const { tapeId } = await recording.stop();
    await recording.save();
    expect(await verifyTape(await store.open(tapeId))).toMatchObject({ ok: true, ticks: 200 });
    expect([(await recording.arm()).state, errors]).toEqual(["recording", []]);
    await recording.stop();
    await recording.discard();
  },
);

test("a tape that is lost for good fails its save, and the next match records", async () => {
  const { recording, store, play, status } = await table();
  await recording.save();
  await store.remove(status().tapeId);
  await recording.stop();
  await expect(recording.save()).rejects.toThrow(/has been deleted. It cannot be finished/);
  await recording.arm();
  play(1);
  await recording.stop();
  await recording.save();
  expect(await store.list()).toMatchObject([{ headTick: 10, complete: true }]);
});
