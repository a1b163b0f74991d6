import { createHash } from "node:crypto";
import { crc32 } from "node:zlib";
import { MemoryTapeStore } from "doover";
import { ByteReader, ByteWriter } from "../../shared/bytes.js";
import { queryFromParams } from "../../shared/tape/query.js";
import type { Random } from "../support/random.js";
import { oddCommand, spoilBytes, spoilFields } from "./mutations.js";
import { attempt } from "./readers.js";
import { repack } from "./records.js";

const KEYS = ["player", "name", "search", "kept", "ids", "after", "before", "limit"];

const newStore = () =>
  new MemoryTapeStore({ onSkipped: () => undefined, retention: { maxAgeDays: 1 } });

/** No fault of one tape, or of the index, may fail a list or a retention pass. */
async function listAll(store: MemoryTapeStore) {
  await store.prune();
  await store.list({ search: "p1", name: "final", player: "p1" });
  return store.list();
}

/** Writes any bytes through a store, and lists them while they are live and once they are closed. */
export async function storeTape(bytes: Uint8Array, random: Random) {
  const store = newStore();
  const sink = await store.create("a");
  const cut = random.below(bytes.length);
  await sink.write(0, bytes.subarray(0, cut));
  await sink.write(cut, bytes.subarray(cut));
  await listAll(store);
  await sink.close();
  await listAll(store);
}

/** Lists a closed tape and a live one through a spoiled index whose checksums are valid, by odd queries too. */
export async function listThroughSpoiledIndex(tape: Uint8Array, random: Random) {
  const store = newStore();
  const [closed, live] = [await store.create("closed"), await store.create("live")];
  for (const sink of [closed, live]) await sink.write(0, tape);
  await closed.close();
  await store.prune();
  const { index } = store.catalog.shelf;
  const spoilEntry = (entry: Uint8Array) =>
    random.chance(0.4)
      ? spoilBytes(entry, random)
      : repack(entry, (value) => ({ ...value, summary: spoilFields(value.summary, random) }));
  for (const name of await index.names()) {
    const sound = await index.read(name);
    await index.remove(name);
    const isLive = name.startsWith("live");
    const entry = spoilEntry(new ByteReader(sound.subarray(isLive ? 4 : 0)).sized());
    const file = new ByteWriter();
    if (isLive) file.uint32(crc32(entry));
    file.sized(entry);
    const bytes = random.chance(0.2) ? spoilBytes(file.bytes(), random) : file.bytes();
    const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 24);
    await index.write(name.replace(/[0-9a-f]{24}/, hash), bytes);
  }
  const ids = (await listAll(store)).map(({ id }) => id).sort();
  if (String(ids) !== "closed,live") throw new Error(`A spoiled index made the list ${ids}.`);
  const text = oddCommand(random);
  const params = new URLSearchParams({
    [random.pick(KEYS)]: typeof text === "string" ? text : "1",
  });
  await attempt(() => store.list(queryFromParams(params)));
  await store.remove("closed");
}
