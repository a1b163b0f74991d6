import { FileTapeStore, Match, MemoryTapeStore, Recording } from "doover";
import { expect, test } from "vitest";
import { MESSAGE } from "../../../shared/protocol.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { until } from "../../support/rooms.js";
import { tempDir } from "../stores/temp.js";
import { table } from "./table.js";

const namesIn = async (store) => (await store.list()).map(({ id, name }) => [id, name]);

test.each([
  ["memory", () => new MemoryTapeStore()],
  ["a folder", () => new FileTapeStore(tempDir())],
])("a tape that is saved in %s can be named later, and stays sound", async (_, makeStore) => {
  const store = makeStore();
  const { recording, join } = await table({ store, authorize: () => true });
  const ann = join("ann");
  const { tapeId } = await recording.stop();
  await recording.save();
  await namesIn(store);
  await Promise.all([
    ann.run(`name ${tapeId} semi`),
    recording.run(`name ${tapeId} "grand final"`),
  ]);
  expect(await namesIn(store)).toEqual([[tapeId, "grand final"]]);
  expect(await verifyTape(await store.open(tapeId!))).toMatchObject({ ok: true, ticks: 100 });
  expect(await ann.run("name elsewhere mine")).toBe("no_tape");
  expect(await ann.run(`name ${tapeId}`)).toBe("bad_argument");
});

test.each([1, 2])(
  "a store that fails in write %i of naming a tape loses nothing",
  async (failing) => {
    const { recording, store } = await table();
    const { tapeId } = await recording.stop();
    await recording.save();
    const create = store.create.bind(store);
    let created = 0;
    store.create = async (id) => {
      const sink = await create(id);
      return ++created === failing
        ? { ...sink, write: () => Promise.reject(new Error("full")) }
        : sink;
    };
    const kept = failing === 1 ? tapeId! : `${tapeId}-spare`;
    await expect(recording.run(`name ${tapeId} final`)).rejects.toThrow(kept);
    expect(await verifyTape(await store.open(kept))).toMatchObject({ ok: true, ticks: 100 });
  },
);

test("a name that is typed after the next match has begun goes to the match that ended", async () => {
  const store = new MemoryTapeStore();
  const doover = new Recording<any>({ world: {}, store, authorize: () => true });
  const seconds = { lobby: 0.1, build: 0, countdown: 0.1, round: 0.5, end: 0.1, teardown: 0.1 };
  new Match({ doover, rounds: 1, repeat: true, seconds }).start();
  const replies: any[] = [];
  const send = (type, payload) => type === MESSAGE.reply && replies.push(payload);
  const connection = doover.connect({ id: "ann", send });
  const ids = new Set<string>();
  doover.on("recordingStarted", ({ tapeId }) => ids.add(tapeId!));
  for (let i = 0; i < 100 && ids.size < 2; i++) doover.capture(100);
  const [first, second] = ids;
  expect(doover.status()).toMatchObject({ tapeId: second, unnamedTapeId: first });
  for (const [id, text] of ["save the first", "save the second"].entries()) {
    connection.receive(MESSAGE.command, { id, text });
    await until(() => replies[id]);
  }
  expect(Object.fromEntries(await namesIn(store))).toEqual({
    [first]: "the first",
    [second]: "the second",
  });
});
