import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { FileTapeStore } from "../../../server/stores/file.js";
import { TapeWriter } from "../../../server/stores/writer.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { Sample, straight } from "../../shared/tape/sample.js";
import { SimulatedDisk } from "./simulated-disk.js";
import { tempDir } from "./temp.js";
import { bytesIn, saveBytes, startWriter } from "./writing.js";

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

const ROOT = resolve("/simulated");
const DIR = join(ROOT, "game", "tapes");
const PATH = join(DIR, "a.tape");

/** Writes a tape, and cuts the power in thought at each acknowledgement. */
async function writeTo(disk) {
  const { writes, bytes } = new Sample().play().play().end();
  const lost = [];
  const safe = (count) => {
    const promised = Buffer.concat(writes.slice(0, count));
    if (!disk.afterPowerCut(PATH).subarray(0, promised.length).equals(promised)) lost.push(count);
  };
  const store = new FileTapeStore(DIR, { disk });
  const writer = new TapeWriter({ store, id: "a", onError: () => undefined, onDurable: safe });
  for (const [i, piece] of writes.entries()) {
    writer.write(piece);
    writer.checkpoint(i + 1);
    await writer.flushed().then(
      () => safe(i + 1),
      () => undefined,
    );
  }
  await writer.close().catch(() => writer.close());
  expect(lost).toEqual([]);
  expect(disk.afterPowerCut(PATH).equals(bytes)).toBe(true);
  expect(disk.openFiles).toBe(0);
}

test.each(["fail", "short", "torn", "nothing"] as const)(
  "P3 nothing acknowledged is lost when each operation in turn has the fault: %s",
  async (fault) => {
    const healthy = new SimulatedDisk(ROOT);
    await writeTo(healthy);
    expect(healthy.operations).toBeGreaterThan(50);
    for (let n = 1; n <= healthy.operations; n++) {
      await writeTo(new SimulatedDisk(ROOT, (at) => (at === n ? fault : undefined)));
      await writeTo(
        new SimulatedDisk(ROOT, (at) => (at === n || at === n + 5 ? fault : undefined)),
      );
    }
  },
);

test("P3 writing stops before the disk's last 128 MiB, and goes on when there is room", async () => {
  const disk = new SimulatedDisk(ROOT);
  disk.freeBytes = 128 * 2 ** 20 + 9;
  const { writer, errors } = startWriter(new FileTapeStore(DIR, { disk }));
  writer.write(new Uint8Array(10));
  await expect(writer.flushed()).rejects.toThrow(/minFreeBytes keeps the last 134217728/);
  expect([errors.length, disk.afterPowerCut(PATH).length]).toEqual([1, 0]);
  disk.freeBytes++;
  await writer.close();
  expect(disk.afterPowerCut(PATH)).toHaveLength(10);
  const full = new FileTapeStore(tempDir(), { minFreeBytes: 2 ** 60 });
  await expect(full.create("a")).rejects.toMatchObject({ code: "store_failed" });
  expect(fs.readdirSync(full.dir)).toEqual([]);
});

test("P5 a tape is one file, and it and its summary are for their owner only", async () => {
  const dir = tempDir();
  const store = new FileTapeStore(dir);
  await saveBytes(store, "a", straight().end().bytes);
  expect(fs.readdirSync(dir)).toEqual([".doover-index", "a.tape"]);
  const modes = fs
    .readdirSync(dir, { recursive: true })
    .map((name) => fs.statSync(join(dir, name)).mode & 0o777);
  expect(modes.sort()).toEqual([0o600, 0o600, 0o700]);
  await store.remove("a");
  expect(fs.readdirSync(dir)).toEqual([]);
});

test("P3 a tape that is deleted or replaced while it is written is not called safe", async () => {
  const store = new FileTapeStore(tempDir());
  const sink = await store.create("a");
  await sink.write(0, Uint8Array.of(1));
  await store.remove("a");
  await expect(sink.write(1, Uint8Array.of(2))).rejects.toMatchObject({ code: "store_failed" });
  await saveBytes(store, "a", Uint8Array.of(7, 7, 7));
  await expect(sink.write(1, Uint8Array.of(2))).rejects.toThrow(/something else has changed/);
  expect([...(await bytesIn(store))]).toEqual([7, 7, 7]);
  sink.abandon();
});

test("lists what a crash left as incomplete, changes nothing, and passes over other files", async () => {
  const dir = tempDir();
  const cut = straight().bytes.slice(0, -5);
  fs.writeFileSync(join(dir, "crashed copy.tape"), cut);
  fs.writeFileSync(join(dir, "empty.tape"), "");
  fs.writeFileSync(join(dir, "song.tape"), "la la la la la la");
  fs.writeFileSync(join(dir, "notes.txt"), cut);
  fs.mkdirSync(join(dir, "folder.tape"));
  fs.symlinkSync(join(dir, "gone"), join(dir, "link.tape"));
  const onSkipped = vi.fn();
  const store = new FileTapeStore(dir, { onSkipped });
  expect(await store.list()).toMatchObject([{ id: "crashed copy", complete: false, headTick: 50 }]);
  expect(onSkipped.mock.calls).toEqual([
    ["song.tape", expect.stringContaining("not a DoOver tape")],
  ]);
  expect(await bytesIn(store, "crashed copy")).toEqual(cut);
});

test("a second list opens only the tapes that changed", async () => {
  const store = new FileTapeStore(tempDir());
  for (const id of ["a", "b", "c"])
    fs.writeFileSync(join(store.dir, `${id}.tape`), straight().bytes);
  const open = vi.spyOn(TapeFile, "open");
  await store.list();
  await store.list();
  expect(open).toHaveBeenCalledTimes(3);
  fs.writeFileSync(join(store.dir, "b.tape"), straight().end().bytes);
  expect((await store.list()).map((tape) => tape.complete)).toEqual([false, true, false]);
  expect(open).toHaveBeenCalledTimes(4);
});

test("retention spares a tape that another process has touched lately, and not a crashed one", async () => {
  const dir = tempDir();
  for (const id of ["live", "crashed"]) fs.writeFileSync(join(dir, `${id}.tape`), straight().bytes);
  const anHourAgo = new Date(Date.now() - 3_600_000);
  fs.utimesSync(join(dir, "crashed.tape"), anHourAgo, anHourAgo);
  expect(await new FileTapeStore(dir, { retention: { maxBytes: 1 } }).prune()).toEqual(["crashed"]);
});

test("a paused match's tape is touched every minute, until it is abandoned", async () => {
  vi.useFakeTimers();
  const disk = new SimulatedDisk(ROOT);
  const { writer } = startWriter(new FileTapeStore(DIR, { disk }));
  await vi.advanceTimersByTimeAsync(180_000);
  writer.abandon();
  expect([disk.touches, vi.getTimerCount()]).toEqual([3, 0]);
});

test("says so when its folder is a file, or its options are wrong", async () => {
  const path = join(tempDir(), "file");
  fs.writeFileSync(path, "");
  await expect(new FileTapeStore(path).create("a")).rejects.toMatchObject({ code: "store_failed" });
  await expect(new FileTapeStore(path).list()).rejects.toMatchObject({ code: "store_failed" });
  expect(() => new FileTapeStore(undefined)).toThrow(/Give a path/);
  expect(() => new FileTapeStore("tapes", { minFreeBytes: NaN })).toThrow(/minFreeBytes is NaN/);
});

test("the default folder keeps itself out of git, unless it was there already", async () => {
  const ignoreFileOf = async (folder: string, existed = false) => {
    const project = tempDir();
    if (existed) fs.mkdirSync(join(project, folder));
    const cwd = vi.spyOn(process, "cwd").mockReturnValue(project);
    const store = new FileTapeStore(folder);
    cwd.mockRestore();
    await (await store.create("a")).close();
    expect(fs.readdirSync(join(project, folder))).toContain("a.tape");
    const file = join(project, folder, ".gitignore");
    return fs.existsSync(file) && fs.readFileSync(file, "utf8");
  };
  expect(await ignoreFileOf("tapes")).toMatch(/^\*$/m);
  expect(await ignoreFileOf("tapes", true)).toBe(false);
  expect(await ignoreFileOf("test/tapes")).toBe(false);
});

test("a tape whose file is deleted after its last write is put back when it is closed", async () => {
  const store = new FileTapeStore(tempDir());
  const { bytes } = straight().end();
  const sink = await store.create("a");
  await sink.write(0, bytes);
  fs.rmSync(join(store.dir, "a.tape"));
  await sink.close();
  expect(await bytesIn(store)).toEqual(bytes);
});
