import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { FileTapeStore, S3TapeStore } from "doover";
import { listOnly } from "../../../server/stores/queries.js";
import { FakeS3 } from "../../server/stores/fake-s3.js";
import { match } from "../../server/stores/league.js";
import { Sample } from "../../shared/tape/sample.js";
import { cpuOf, median } from "../measure.js";
import { atLeast, printTable } from "../report.js";
import type { Context } from "../section.js";

const TAPES = 10_000;
const LIVE = 10;
const PAGE = 50;
const REPEATS = 3;
/** A match writes every 4.5 s. */
const WRITES_AN_HOUR = 800;

type Store = FileTapeStore | S3TapeStore;

const matches = Array.from({ length: TAPES }, (_, n) => match(n));
const own = matches.slice(5000, 5003).map(({ id }) => id);

/** In order, with the size of the right answer. Each is asked of a store that has just been made. */
const LISTS: [string, (store: Store) => Promise<unknown[]>, number][] = [
  ["The newest 50, with no index yet", (store) => store.list({ limit: PAGE }), PAGE],
  ["A search, which builds the index", (store) => store.list({ name: "Match 7" }), 1],
  ["The newest 50", (store) => store.list({ limit: PAGE }), PAGE],
  ["A room's own 3 tapes", (store) => listOnly(store, own), 3],
  ["A player's newest 50", (store) => store.list({ player: "ann", limit: PAGE }), PAGE],
  ["A search of all tapes", (store) => store.list({ name: "Match 7" }), 1],
  ["A retention pass", (store) => store.prune(), 0],
];

const retention = { maxAgeDays: 1 };
const newBucket = () => Object.assign(new FakeS3(), { pageSize: 1000 });
const storeOn = (client: FakeS3, options = {}) =>
  new S3TapeStore({ bucket: "tapes", client, spoolDir: false, ...options });

async function checked(title: string, answer: Promise<unknown[]>, size: number) {
  const { length } = await answer;
  if (length !== size) throw new Error(`"${title}" gave ${length} tapes, not ${size}.`);
}

/** Writes a match's segments, and its index if it lasts the hour. It gives the sink. */
async function play(store: Store, id: string, writes = WRITES_AN_HOUR) {
  const sample = new Sample({ id });
  const sink = await store.create(id);
  for (let i = 1, size = 0; i <= writes; i++) {
    sample.play(270);
    if (i === WRITES_AN_HOUR) sample.end();
    const bytes = Buffer.concat(sample.writes.splice(0));
    await sink.write(size, bytes);
    size += bytes.length;
  }
  return sink;
}

async function printMatchHour() {
  const client = newBucket();
  await (await play(storeOn(client), "hour")).close();
  const count = (name: string) => client.log.filter((one) => one === name).length;
  const names = ["PutObject", "ListObjectsV2", "GetObject", "DeleteObject"];
  const bytes = client.objects.get("hour.tape")!.bytes.length;
  printTable(
    "Requests for one match of an hour on S3, less 60 PUTs of heartbeats",
    ["tape, MiB", "PUT", "LIST", "GET", "DELETE", "other"],
    [
      [
        bytes / 2 ** 20,
        ...names.map(count),
        client.log.filter((one) => !names.includes(one)).length,
      ],
    ],
  );
}

export async function run({ dir }: Context) {
  const folder = join(dir, "tapes");
  const client = newBucket();
  const anHourAgo = new Date(Date.now() - 3_600_000);
  mkdirSync(folder);
  for (const { id, bytes } of matches) {
    writeFileSync(join(folder, `${id}.tape`), bytes);
    // A file that has just been written may be in progress, and retention would pass it over.
    utimesSync(join(folder, `${id}.tape`), anHourAgo, anHourAgo);
    client.PutObject({ Key: `${id}.tape`, Body: bytes });
  }
  const rows: [string, number, number, number][] = [];
  const live = [];
  for (const [i, [title, list, size]] of LISTS.entries()) {
    const samples = [];
    for (let left = i < 2 ? 1 : REPEATS; left > 0; left--) {
      samples.push(
        await cpuOf(() => checked(title, list(new FileTapeStore(folder, { retention })), size)),
      );
    }
    client.log.length = client.reads.length = 0;
    await checked(title, list(storeOn(client, { retention })), size);
    const tapeReads = client.reads.filter(([key]) => !key.startsWith(".")).length;
    rows.push([title, median(samples) / 1000, client.log.length, tapeReads]);
    for (let n = TAPES; i === 1 && n < TAPES + LIVE; n++) {
      for (const store of [new FileTapeStore(folder), storeOn(client)]) {
        live.push(await play(store, match(n).id, 20));
      }
    }
  }
  for (const sink of live) sink.abandon?.();
  printTable(
    `Listing ${TAPES.toLocaleString("en-US")} tapes, each time with a new store. ${LIVE} more are live from the third row on`,
    ["list", "files: CPU, ms", "S3: requests", "of which read a tape"],
    rows,
  );
  await printMatchHour();
  const [, unindexed, page, , , search] = rows;
  return [
    atLeast(
      "Newest page of 10,000 files, against reading every tape",
      unindexed[1] / page[1],
      "× less CPU",
      20,
    ),
    atLeast(
      "Search of 10,000 files, against reading every tape",
      unindexed[1] / search[1],
      "× less CPU",
      4,
    ),
    atLeast(
      "Search of 10,000 tapes on S3, against reading every tape",
      unindexed[2] / search[2],
      "× fewer requests",
      100,
    ),
  ];
}
