import { mkdirSync, rmSync } from "node:fs";
import { FileTapeStore, MemoryTapeStore } from "doover";
import { expect, test, vi } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { match } from "./league.js";
import { saveBytes } from "./writing.js";
import { tempDir } from "./temp.js";
import { table } from "../control/table.js";

class Subclass extends MemoryTapeStore {
  override list() {
    return super.list();
  }
}

function ownStore(inner = new MemoryTapeStore()) {
  const methods = ["create", "open", "list", "remove", "keep"];
  return Object.fromEntries(methods.map((name) => [name, inner[name].bind(inner)]));
}

test.each([
  ["a built-in store", () => new MemoryTapeStore()],
  ["a subclass", () => new Subclass()],
  ["a store of someone else's", ownStore],
])("a kept tape is still kept after it is named, in %s", async (_, make) => {
  const store = make();
  const { recording } = await table({ store });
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

test("someone who only ever watched is a spectator, and a search for players does not find them", async () => {
  const { recording, store, join, play } = await table({ role: (client) => client.role });
  join("ann", { role: "player" });
  join("cy", { role: "spectator" });
  join("bo", { role: "spectator" }).close();
  join("bo", { role: "player" });
  play(1);
  await recording.save();
  const people = { players: ["ann", "bo"], spectators: ["cy"] };
  expect(await store.list()).toMatchObject([people]);
  await recording.stop();
  await recording.save();
  expect([await store.list({ player: "bo" }), await store.list({ player: "cy" })]).toMatchObject([
    [people],
    [],
  ]);
});

test("a client's list, and its load by name, read only the room's own tapes from any store", async () => {
  const inner = new MemoryTapeStore();
  const { id, bytes } = match(1);
  await saveBytes(inner, id, bytes);
  const store = {
    create: (id) => inner.create(id),
    open: vi.fn((id) => inner.open(id)),
    list: vi.fn(() => inner.list()),
    remove: (id) => inner.remove(id),
  };
  const { recording, join } = await table({ store, authorize: () => true });
  const { tapeId } = await recording.stop();
  await recording.save("mine");
  const ann = join("ann");
  expect(JSON.stringify(await ann.ask("list"))).toContain(tapeId);
  expect([await ann.run("load Match 1"), await ann.run("load MINE")]).toEqual(["no_tape", "ok"]);
  expect([store.list.mock.calls, store.open.mock.calls.flat().includes(id)]).toEqual([[], false]);
  await recording.cancel();
});

test("a canRead that holds back kept tapes holds for load as it does for list", async () => {
  const canRead = (_, tape) => !tape.kept;
  const { recording, store, join } = await table({ authorize: () => true, canRead });
  const { tapeId } = await recording.stop();
  await recording.save();
  const ann = join("ann");
  await store.keep(tapeId);
  expect(await ann.run(`load ${tapeId}`)).toBe("unauthorized");
  await store.keep(tapeId, false);
  expect(await ann.run(`load ${tapeId}`)).toBe("ok");
});
