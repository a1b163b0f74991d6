import { once } from "node:events";
import { connect, createServer } from "node:net";
import { GetObjectCommand, ListObjectsV2Command, PutObjectCommand } from "@aws-sdk/client-s3";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { openTape } from "doover/tape";
import { mapPooled } from "../../server/stores/pool.js";
import { S3TapeStore } from "../../server/stores/s3.js";
import { storeContract } from "../../server/testing/store-contract.js";
import { summaryOf } from "../../shared/tape/info.js";
import { tempDir } from "../server/stores/temp.js";
import { bytesIn, saveBytes, startWriter } from "../server/stores/writing.js";
import { Sample, straight } from "../shared/tape/sample.js";
import { startS3 } from "./services.js";

let s3: Awaited<ReturnType<typeof startS3>>;
let folders = 0;

beforeAll(async () => void (s3 = await startS3()));
afterAll(() => s3?.stop());

const storeIn = (prefix, options = {}) =>
  new S3TapeStore({ ...s3.options, prefix, spoolDir: false, ...options });

/** A link to the S3 server that can refuse connections, or take them and say nothing. */
async function startLink() {
  const sockets = new Set<any>();
  let state = "up";
  const server = createServer((near) => {
    sockets.add(near.on("error", () => undefined));
    if (state === "refusing") near.destroy();
    if (state !== "up") return;
    const far = connect(Number(new URL(s3.options.endpoint).port), "127.0.0.1");
    sockets.add(far.on("error", () => undefined));
    near.pipe(far).pipe(near);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const set = (next) => {
    state = next;
    for (const socket of sockets) socket.destroy();
  };
  onTestFinished(() => void (set("refusing"), server.close()));
  return { set, endpoint: `http://127.0.0.1:${(server.address() as any).port}` };
}

for (const { name, run } of storeContract(() => storeIn(`contract/${folders++}`))) test(name, run);

test("another server follows a match as it is written, and closing leaves one plain tape", async () => {
  const sample = new Sample();
  const { writer } = startWriter(storeIn("live"));
  const other = storeIn("live");
  for (let i = 0, sent = 0; i < 40; i++, sent = sample.writes.length) {
    for (const bytes of sample.play().writes.slice(sent)) writer.write(bytes);
    await writer.flushed();
    const tape = await openTape(await other.open("a"));
    expect(await tape.stateAt(tape.info.headTick)).toEqual(sample.truth.at(-1));
    expect(await other.list()).toEqual([{ ...summaryOf(tape.file), id: "a" }]);
  }
  for (const bytes of sample.end().writes.slice(-2)) writer.write(bytes);
  await writer.close();
  const { Contents } = await s3.client.send(
    new ListObjectsV2Command({ Bucket: "tapes", Prefix: "live/", Delimiter: "/" }),
  );
  expect(Contents.map(({ Key }) => Key)).toEqual(["live/a.tape"]);
  const { Body } = await s3.client.send(
    new GetObjectCommand({ Bucket: "tapes", Key: "live/a.tape" }),
  );
  expect(await Body.transformToByteArray()).toEqual(sample.bytes);
});

test("a kept tape outlasts another server's retention, and removing leaves no object", async () => {
  const { bytes } = straight().end();
  for (const id of ["a", "b"]) await saveBytes(storeIn("keep"), id, bytes);
  await storeIn("keep").keep("a");
  const other = storeIn("keep", { retention: { maxBytes: 1 } });
  expect([await other.prune(), await other.list()]).toMatchObject([
    ["b"],
    [{ id: "a", kept: true }],
  ]);
  await other.remove("a");
  const listing = new ListObjectsV2Command({ Bucket: "tapes", Prefix: "keep/" });
  expect(
    ((await s3.client.send(listing)).Contents ?? []).filter(({ Key }) => !Key.endsWith("/")),
  ).toEqual([]);
});

test("the list goes past a page, and not into deeper folders", async () => {
  const keys = Array.from({ length: 1005 }, (_, i) => `paged/m${i}.txt`);
  await mapPooled(keys, (Key) =>
    s3.client.send(new PutObjectCommand({ Bucket: "tapes", Key, Body: "x" })),
  );
  const { bytes } = straight().end();
  for (const id of ["a", "z"]) await saveBytes(storeIn("paged"), id, bytes);
  await saveBytes(storeIn("paged/deeper"), "b", bytes);
  expect((await storeIn("paged").list()).map(({ id }) => id)).toEqual(["z", "a"]);
});

test.each(["refusing", "silent"])(
  "P3 a match goes on through an outage (%s), and outlives its process",
  async (state) => {
    const link = await startLink();
    const options = { endpoint: link.endpoint, spoolDir: tempDir() };
    const { writer, durable, errors } = startWriter(storeIn(state, options));
    const { bytes } = straight();
    writer.write(bytes.subarray(0, 500));
    writer.checkpoint(1);
    await writer.flushed();
    link.set(state);
    writer.write(bytes.subarray(500));
    writer.checkpoint(2);
    await vi.waitFor(() => expect(errors).toHaveLength(1), 60_000);
    expect([durable, writer.backlogBytes]).toEqual([[1], 0]);
    writer.abandon();
    link.set("up");
    expect(await storeIn(state, options).list()).toMatchObject([{ headTick: 60, complete: false }]);
    expect(await bytesIn(storeIn(state))).toEqual(bytes);
  },
);

test("a wrong key or bucket is said so", async () => {
  const credentials = { ...s3.options.credentials, secretAccessKey: "mistyped" };
  const refused = storeIn("wrong", { credentials, spoolDir: tempDir() }).create("a");
  await expect(refused).rejects.toThrow(/s3:\/\/tapes\/wrong\/a.tape: .*signature/i);
  await expect(storeIn("", { bucket: "absent" }).list()).rejects.toThrow(/bucket does not exist/);
});
