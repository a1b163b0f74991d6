import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { S3TapeStore } from "../../../server/stores/s3.js";
import { straight } from "../../shared/tape/sample.js";
import { seeded } from "../../support/random.js";
import { FakeS3 } from "./fake-s3.js";
import { tempDir } from "./temp.js";
import { bytesIn, saveBytes, startWriter } from "./writing.js";

afterEach(() => void vi.useRealTimers());

const storeOn = (client, options = {}) =>
  new S3TapeStore({ bucket: "b", prefix: "/eu/", client, spoolDir: false, ...options });
/** The same bucket, from a machine that has no faults. */
const elsewhere = (s3, options?) =>
  storeOn(Object.assign(new FakeS3(), { objects: s3.objects }), options);
const filesIn = (dir) =>
  readdirSync(dir, { recursive: true })
    .map((name) => statSync(join(dir, name)))
    .filter((stats) => stats.isFile());
const counting = (length) => Uint8Array.from({ length }, (_, i) => i);

test.each([
  ["before", false],
  ["after", false],
  ["after", true],
] as const)(
  "P3 nothing acknowledged is lost when each request in turn fails %s its effect (spool: %s)",
  async (when, spooled) => {
    const spoolDir = spooled && tempDir();
    for (let n = 1, requests = Infinity; n <= requests; n++) {
      const s3 = new FakeS3();
      s3.fault = (count) => (count === n ? when : undefined);
      const { writer, durable } = startWriter(storeOn(s3, { spoolDir }));
      for (let i = 0; i < 18; i++) {
        writer.write(Uint8Array.of(i));
        writer.checkpoint(i + 1);
        await writer.flushed().catch(() => undefined);
        const safe = durable.at(-1);
        if (safe)
          expect((await bytesIn(elsewhere(s3))).slice(0, safe).join()).toBe(counting(safe).join());
      }
      await writer.close().catch(() => writer.close());
      expect([...s3.objects.keys()]).toEqual(["eu/a.tape"]);
      expect(await bytesIn(elsewhere(s3))).toEqual(counting(18));
      requests = s3.log.length;
    }
    if (spoolDir) expect(filesIn(spoolDir)).toEqual([]);
  },
);

test("a long match stays a few objects, and an early reader follows them as they are joined", async () => {
  const s3 = new FakeS3();
  const sink = await storeOn(s3).create("a");
  let early;
  let most = 0;
  for (let i = 0; i < 1000; i++) {
    await sink.write(i * 2000, new Uint8Array(2000).fill(i));
    if (i === 5) early = await elsewhere(s3).open("a");
    most = Math.max(most, s3.objects.size);
  }
  expect(most).toBeLessThan(40);
  expect([...(await early.read(9999, 2))]).toEqual([4, 5]);
  sink.abandon();
});

test("P3 bytes on the spool free memory but are not durable until the outage ends", async () => {
  const [s3, spoolDir] = [new FakeS3(), tempDir()];
  const { writer, durable, errors } = startWriter(storeOn(s3, { spoolDir }));
  const write = (i) => (writer.write(Uint8Array.of(i)), writer.checkpoint(i));
  write(0);
  await writer.flushed();
  s3.fault = () => "before";
  for (const i of [1, 2, 3]) {
    write(i);
    await vi.waitFor(() => expect(writer.backlogBytes).toBe(0), 10_000);
  }
  await expect(writer.close()).rejects.toMatchObject({ code: "store_failed" });
  expect([durable, errors.length]).toEqual([[0], 1]);
  expect(filesIn(spoolDir).map(({ mode }) => mode & 0o777)).toEqual([0o600, 0o600, 0o600]);
  s3.fault = () => undefined;
  await writer.flushed();
  expect([durable, await bytesIn(elsewhere(s3)), filesIn(spoolDir)]).toEqual([
    [0, 3],
    counting(4),
    [],
  ]);
});

test.each([true, false])(
  "another process uploads the spool (its writer died: %s)",
  async (died) => {
    const [s3, spoolDir] = [new FakeS3(), tempDir()];
    s3.fault = () => "before";
    const { writer } = startWriter(storeOn(s3, { spoolDir }));
    const sample = straight();
    writer.write(sample.bytes);
    await expect(writer.flushed()).rejects.toMatchObject({ code: "store_failed" });
    if (died) writer.abandon();
    const listed = await elsewhere(s3, { spoolDir }).list();
    expect([listed, filesIn(spoolDir)]).toMatchObject([
      [{ id: "a", headTick: 60, complete: false }],
      [],
    ]);
    if (died) return;
    s3.fault = () => undefined;
    await writer.close();
    expect(await bytesIn(elsewhere(s3))).toEqual(sample.bytes);
  },
);

test("S7 a tape begun in an outage neither overwrites nor discards one with its id", async () => {
  const s3 = new FakeS3();
  await saveBytes(elsewhere(s3), "a", Uint8Array.of(7));
  s3.fault = () => "before";
  const spoolDir = tempDir();
  const { writer } = startWriter(storeOn(s3, { spoolDir }));
  writer.write(counting(9));
  await expect(writer.flushed()).rejects.toMatchObject({ code: "store_failed" });
  s3.fault = () => undefined;
  await expect(writer.flushed()).rejects.toMatchObject({ code: "tape_exists" });
  await elsewhere(s3, { spoolDir }).list();
  await writer.discard();
  expect([[...(await bytesIn(elsewhere(s3)))], filesIn(spoolDir)]).toEqual([[7], []]);
});

test("a refusal is reported with its place, and is not taken for an outage", async () => {
  const s3 = new FakeS3();
  s3.fault = () => 403;
  const store = storeOn(s3, { spoolDir: tempDir() });
  await expect(store.create("a")).rejects.toThrow("s3://b/eu/a.tape: Access Denied");
  for (const bucket of [undefined, "", "s3://tapes"]) {
    expect(() => storeOn(s3, { bucket })).toThrow(/Give its bare name/);
  }
});

test("P3 a tape whose parts were deleted under it does not close as saved", async () => {
  const s3 = new FakeS3();
  const sink = await storeOn(s3).create("a");
  await sink.write(0, counting(4));
  await elsewhere(s3).remove("a");
  await expect(sink.close()).rejects.toThrow(/bytes from 0 on are missing/);
  sink.abandon();
});

test("retention on another machine spares a paused match, but not a crashed one", async () => {
  vi.useFakeTimers();
  const s3 = new FakeS3();
  const sink = await storeOn(s3).create("a");
  await sink.write(0, straight().bytes);
  const other = elsewhere(s3, { retention: { maxBytes: 1 } });
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect(await other.prune()).toEqual([]);
  sink.abandon();
  await vi.advanceTimersByTimeAsync(3_600_000);
  expect([await other.prune(), s3.objects.size]).toEqual([["a"], 0]);
});

/** As Backblaze B2. Requests take a seeded while, so that those of several processes interleave. */
function withoutConditionalWrites(seed = 1) {
  const [s3, random] = [new FakeS3(), seeded(seed)];
  s3.fault = (_count, _name, input) => (input.IfNoneMatch ? 501 : undefined);
  const send = async (command) => {
    for (let turns = random.below(30); turns > 0; turns--) await undefined;
    return s3.send(command);
  };
  return { s3, client: { send } };
}

test("a server that refuses If-None-Match still saves, and one id still gets one writer", async () => {
  const rounds = Array.from({ length: 30 }, async (_, seed) => {
    const { s3, client } = withoutConditionalWrites(seed + 1);
    const creating = [1, 2, 3, 4].map(() =>
      storeOn(client)
        .create("a")
        .catch(({ code }) => code),
    );
    const results = await Promise.all(creating);
    const sinks = results.filter((result) => result !== "tape_exists");
    expect(sinks).toHaveLength(1);
    await sinks[0].write(0, counting(4));
    await sinks[0].close();
    expect([...s3.objects.keys()]).toEqual(["eu/a.tape"]);
  });
  await Promise.all(rounds);
});

test("without If-None-Match, a process that died while claiming an id does not block it for good", async () => {
  const { s3, client } = withoutConditionalWrites();
  s3.objects.set("eu/a.tape.claim-0", { bytes: Buffer.from("0"), at: new Date(0) });
  await saveBytes(storeOn(client), "a", counting(4));
  expect(await bytesIn(storeOn(client))).toEqual(counting(4));
});

test("an archived tape is reported, and the rest are listed and pruned", async () => {
  const s3 = new FakeS3();
  for (const id of "abc") s3.PutObject({ Key: `eu/${id}.tape`, Body: straight().end().bytes });
  s3.fault = (_, name, { Key }) => (name === "GetObject" && Key === "eu/b.tape" ? 403 : undefined);
  const onSkipped = vi.fn();
  const store = storeOn(s3, { onSkipped, retention: { maxBytes: 1 } });
  expect(await store.list()).toMatchObject([{ id: "c" }, { id: "a" }]);
  expect((await store.prune()).sort()).toEqual(["a", "c"]);
  expect(onSkipped.mock.calls).toEqual([["b.tape", "Cannot read s3://b/eu/b.tape: Access Denied"]]);
  s3.fault = (_, name) => (name === "GetObject" ? 503 : undefined);
  await expect(store.list()).rejects.toMatchObject({ code: "store_failed" });
  s3.fault = () => undefined;
  expect(await store.list()).toMatchObject([{ id: "b" }]);
});

test("a tape that may not be deleted is reported, and retention deletes the rest", async () => {
  const s3 = new FakeS3();
  for (const id of "abc") await saveBytes(storeOn(s3), id, straight().end().bytes);
  s3.fault = (_, name, { Key }) =>
    name === "DeleteObject" && Key === "eu/a.tape" ? 403 : undefined;
  const store = storeOn(s3, { retention: { maxBytes: 1 } });
  await expect(store.prune()).rejects.toThrow("Cannot delete s3://b/eu/a.tape");
  expect(await store.list()).toMatchObject([{ id: "a" }]);
});

test.each([true, false])(
  "a bucket with versions keeps no parts of a closed tape, if they may be deleted (%s)",
  async (allowed) => {
    const versions = new Map();
    const s3 = new (class extends FakeS3 {
      override PutObject(input) {
        super.PutObject(input);
        const VersionId = String(this.log.length);
        versions.set(VersionId, input.Key);
        return { VersionId };
      }
      override DeleteObject(input) {
        super.DeleteObject(input);
        versions.delete(input.VersionId);
      }
    })();
    s3.fault = (_count, _name, input) => (input.VersionId && !allowed ? 403 : undefined);
    const sink = await storeOn(s3).create("a");
    for (let i = 0; i < 40; i++) await sink.write(i, Uint8Array.of(i));
    await sink.close();
    expect([[...s3.objects.keys()], await bytesIn(storeOn(s3))]).toEqual([
      ["eu/a.tape"],
      counting(40),
    ]);
    expect([...versions.values()].some((key) => key.includes(".part-"))).toBe(!allowed);
  },
);

test("a directory bucket, which lists only whole folders and in no order, works", async () => {
  const s3 = Object.assign(new FakeS3(), { pageSize: 1000 });
  s3.fault = (_count, _name, { Prefix }) => (Prefix?.endsWith("/") === false ? 400 : undefined);
  const list = s3.ListObjectsV2.bind(s3);
  s3.ListObjectsV2 = (input) => ({ ...list(input), Contents: list(input).Contents.reverse() });
  const store = storeOn(s3, { bucket: "tapes--usw2-az1--x-s3" });
  for (const id of ["a", "ab"]) await saveBytes(store, id, straight().end().bytes);
  await store.remove("a");
  expect(await store.list()).toMatchObject([{ id: "ab", complete: true }]);
});
