import * as fs from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { RunningSummary } from "../../../server/stores/catalog/running-summary.js";
import { FileTapeStore } from "../../../server/stores/file.js";
import { listOnly } from "../../../server/stores/queries.js";
import { S3TapeStore } from "../../../server/stores/s3.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { summaryOf } from "../../../shared/tape/info.js";
import { bytesSource } from "../../../shared/tape/sources.js";
import { Sample, rewound } from "../../shared/tape/sample.js";
import { seeded } from "../../support/random.js";
import { FakeS3 } from "./fake-s3.js";
import { match, numbersOf } from "./league.js";
import { tempDir } from "./temp.js";
import { saveBytes } from "./writing.js";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const INDEX = ".doover-index";

/** A place for tapes, reached by hand or by any number of stores, each as another process would. */
function folder() {
  const dir = tempDir();
  const indexFiles = () =>
    fs.existsSync(join(dir, INDEX)) ? fs.readdirSync(join(dir, INDEX)) : [];
  return {
    store: (options?) => new FileTapeStore(dir, options),
    put: (name, bytes) => fs.writeFileSync(join(dir, name), bytes),
    get: (name) => fs.readFileSync(join(dir, name)),
    delete: (name) => fs.rmSync(join(dir, name)),
    index: () => indexFiles().map((name) => `${INDEX}/${name}`),
  };
}

function bucket() {
  const client = Object.assign(new FakeS3(), { pageSize: 1000 });
  return {
    client,
    store: (options?) => new S3TapeStore({ bucket: "b", client, spoolDir: false, ...options }),
    put: (Key, Body) => client.PutObject({ Key, Body }),
    get: (name) => client.objects.get(name).bytes,
    delete: (name) => client.objects.delete(name),
    index: () => [...client.objects.keys()].filter((key) => key.startsWith(INDEX)),
  };
}

/** As an earlier release left them, with no index. */
function putMatches(place, count: number) {
  const matches = Array.from({ length: count }, (_, n) => match(n));
  for (const { id, bytes } of matches) place.put(`${id}.tape`, bytes);
  return matches.map(({ id }) => id);
}

async function tapesOpenedBy(work: () => Promise<unknown>) {
  const open = vi.spyOn(TapeFile, "open");
  await work();
  const { length } = open.mock.calls;
  open.mockRestore();
  return length;
}

describe.each([
  ["a folder", folder],
  ["a bucket", bucket],
])("the index of %s", (_, makePlace) => {
  test("the newest page opens only its own tapes, and no process opens a tape twice", async () => {
    const place = makePlace();
    putMatches(place, 30);
    const opened = (query) => tapesOpenedBy(() => place.store().list(query));
    expect(await opened({ limit: 5 })).toBe(5);
    expect(await opened({ limit: 5 })).toBe(0);
    expect(await opened({ player: "ann" })).toBe(25);
    expect(await opened({ name: "Match 3" })).toBe(0);
  });

  test("a list of some ids opens no other tape", async () => {
    const place = makePlace();
    const ids = putMatches(place, 50);
    place.put("renamed.tape", match(3).bytes);
    expect(await tapesOpenedBy(() => listOnly(place.store(), [ids[2], ids[5]]))).toBe(2);
    expect(await tapesOpenedBy(() => listOnly(place.store(), ids.slice(10)))).toBe(40);
  });

  test("what many processes write at once is all indexed, in few files", async () => {
    const place = makePlace();
    const writers = Array.from({ length: 4 }, async (_, writer) => {
      const store = place.store();
      for (let n = writer; n < 100; n += 4) {
        const { id, bytes } = match(n);
        await saveBytes(store, id, bytes);
        if (n % 10 === 0) expect(await store.list({ ids: [id] })).toHaveLength(1);
      }
    });
    await Promise.all(writers);
    expect(await tapesOpenedBy(() => place.store().list())).toBe(0);
    expect(numbersOf(await place.store().list())).toEqual(
      Array.from({ length: 100 }, (_, n) => 99 - n),
    );
    expect(place.index().length).toBeLessThan(40);
  });

  test.each(["deleted", "damaged"])(
    "it is rebuilt when %s, and kept tapes stay kept",
    async (fate) => {
      const place = makePlace();
      const ids = putMatches(place, 5);
      await place.store().keep(ids[1]);
      const before = await place.store().list();
      for (const name of place.index()) {
        if (fate === "deleted") place.delete(name);
        else
          place.put(
            name,
            Buffer.from(place.get(name).toString("latin1").replace("ann", "eve"), "latin1"),
          );
      }
      expect(await place.store().list()).toEqual(before);
      expect(await tapesOpenedBy(() => place.store().list())).toBe(0);
    },
  );

  test("a tape that is removed, deleted by hand or replaced leaves nothing of itself in it", async () => {
    const place = makePlace();
    const ids = putMatches(place, 4);
    const indexed = () =>
      place.index().flatMap((name) => String(place.get(name)).match(/Match \d+/g));
    await place.store().list();
    await place.store().remove(ids[0]);
    expect(indexed().sort()).toEqual(["Match 1", "Match 2", "Match 3"]);
    place.delete(`${ids[1]}.tape`);
    place.put(`${ids[2]}.tape`, match(22).bytes);
    expect(numbersOf(await place.store().list())).toEqual([3, 22]);
    expect(indexed().sort()).toEqual(["Match 22", "Match 3"]);
  });

  test("another process lists a live tape as of its last write, and neither that nor retention opens it", async () => {
    const place = makePlace();
    const sample = new Sample();
    const sink = await place.store().create("a");
    const other = place.store({ retention: { maxBytes: 1 } });
    for (let i = 0, size = 0; i < 20; i++) {
      if (i === 5) sample.fact({ kind: "player", identity: "ann" });
      if (i === 9) sample.commit(15);
      if (i === 11 || i === 13)
        sample.fact({ kind: "name", name: i === 11 ? "a long name" : "short" });
      const { bytes } = sample.play();
      await sink.write(size, bytes.subarray(size));
      size = bytes.length;
      const truth = { ...summaryOf(await TapeFile.open(bytesSource(bytes))), id: "a" };
      const look = async () =>
        expect([await other.list(), await other.prune()]).toEqual([[truth], []]);
      expect(await tapesOpenedBy(look)).toBe(0);
    }
    sink.abandon();
  });

  test("a crashed tape that is replaced by a whole copy is listed as that at once", async () => {
    const place = makePlace();
    const sink = await place.store().create("a");
    await sink.write(0, rewound().bytes);
    sink.abandon();
    place.put("a.tape", rewound().play().end().bytes);
    expect(await place.store().list()).toMatchObject([{ complete: true, headTick: 95 }]);
  });

  test("a live tape gets its summary back after the index is deleted", async () => {
    const place = makePlace();
    const sample = new Sample();
    const sink = await place.store().create("a");
    for (let i = 0, size = 0; i < 64; i++) {
      if (i === 1) place.index().forEach(place.delete);
      const { bytes } = sample.play(1);
      await sink.write(size, bytes.subarray(size));
      size = bytes.length;
    }
    expect(await tapesOpenedBy(() => place.store().list())).toBe(0);
    sink.abandon();
  });

  test("another process is never told that it has kept a tape which retention goes on to delete", async () => {
    const place = makePlace();
    const [id] = putMatches(place, 1);
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 3_600_000 });
    const [pruning, keeping] = [place.store({ retention: { maxBytes: 1 } }), place.store()];
    const remove = pruning.remove.bind(pruning);
    const looks = vi.spyOn(keeping.catalog.shelf.index, "read");
    let answer;
    pruning.remove = async () => {
      let isAnswered = false;
      answer = keeping.keep(id).catch(({ code }) => code);
      void answer.then(() => (isAnswered = true));
      await vi.waitUntil(() => isAnswered || looks.mock.calls.length > 1, 10_000);
      await remove(id);
    };
    expect([await pruning.prune(), await answer]).toEqual([[id], "no_tape"]);
    expect(place.index()).toEqual([]);
  });

  test("a jump of the clock deletes no live tape, whoever writes it", async () => {
    const place = makePlace();
    const retention = { maxBytes: 1 };
    const [own, other] = [place.store({ retention }), place.store({ retention })];
    const sink = await own.create("a");
    await sink.write(0, rewound().bytes);
    vi.setSystemTime(Date.now() + 11 * 60_000);
    expect([await own.prune(), await other.prune()]).toEqual([[], []]);
    // As a process that has not yet touched its tape again.
    sink.abandon();
    expect(await other.prune()).toEqual([]);
    vi.spyOn(performance, "now").mockReturnValue(performance.now() + 3 * 60_000);
    await own.prune();
    await other.prune();
    expect([await other.list(), place.index()]).toEqual([[], []]);
  });

  test("whatever looks like a tape and is not listed is reported once, with the reason", async () => {
    const place = makePlace();
    const { bytes } = match(1);
    const newer = Buffer.from(bytes).fill(99, 8, 9);
    for (const name of ["UPPER.TAPE", "final 14:30.tape", ".hidden.tape", "notes.txt"])
      place.put(name, bytes);
    place.put("newer.tape", newer);
    place.put("a.hand-over.tape", Buffer.from("a note"));
    const skipped = [];
    const store = place.store({ onSkipped: (name, reason) => skipped.push(`${name}: ${reason}`) });
    expect([await store.list(), await store.list()]).toEqual([[], []]);
    expect(skipped.sort()).toEqual([
      expect.stringMatching(/^.hidden.tape: Rename it.*no dot at its start/),
      expect.stringMatching(/^UPPER.TAPE: Rename it to end in ".tape"/),
      expect.stringMatching(/^final 14:30.tape: Rename it.*colon/),
      expect.stringMatching(/^newer.tape: .*Upgrade doover/),
    ]);
  });
});

test("a store that may not write its index still lists, and opens each tape once", async () => {
  const place = bucket();
  putMatches(place, 5);
  place.client.fault = (_, name) => (name === "PutObject" ? 403 : undefined);
  const store = place.store();
  expect(await tapesOpenedBy(async () => expect(await store.list()).toHaveLength(5))).toBe(5);
  expect(await tapesOpenedBy(async () => expect(await store.list()).toHaveLength(5))).toBe(0);
});

test("the newest page of a large index reads only the end of it", async () => {
  const place = bucket();
  putMatches(place, 1500);
  await place.store().list();
  place.client.reads.length = 0;
  expect(numbersOf(await place.store().list({ limit: 2 }))).toEqual([1499, 1498]);
  expect([place.index().length > 2, place.client.reads.length]).toEqual([true, 1]);
});

test("a running summary is that of the bytes so far, however they are cut up and repeated", async () => {
  const random = seeded(1);
  const sample = rewound({ metadata: { a: 1 } })
    .end()
    .fact({ kind: "metadata", data: { b: 2 } });
  const { bytes } = sample.commit(10).play().commit(5).end();
  for (let round = 0; round < 10; round++) {
    const running = new RunningSummary();
    for (let size = 0; size < bytes.length;) {
      const from = Math.max(0, size - random.below(20));
      size = Math.min(bytes.length, size + 1 + random.below(150));
      running.add(from, bytes.subarray(from, size));
      const file = await TapeFile.open(bytesSource(bytes.subarray(0, size))).catch(() => undefined);
      expect(running.summary).toEqual(file && summaryOf(file));
    }
  }
});
