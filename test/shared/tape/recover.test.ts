import { createHash } from "node:crypto";
import { deflateRawSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { openTape } from "doover/tape";
import { ByteWriter, concatBytes, viewOf } from "../../../shared/bytes.js";
import { RECORD, frameRecord, headerCheck } from "../../../shared/tape/records.js";
import { recoverTape } from "../../../shared/tape/recover.js";
import { bytesSource } from "../../../shared/tape/sources.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { Sample, rewound, spoiled, straight } from "./sample.js";

const verify = (bytes) => verifyTape(bytesSource(bytes));
const ticksIn = (ranges) =>
  ranges.flatMap(([from, to]) => Array.from({ length: to - from + 1 }, (_, i) => from + i));
const noise = (length) => createHash("shake256", { outputLength: length }).update("1").digest();

/** Many kinds of damage give the same copy, which need be read only once. */
const readBefore = new Set();

/** Recovers, and checks that the result verifies and that every tick it offers is true. */
async function recover(bytes, truth) {
  const written = [];
  const report = await recoverTape(bytesSource(bytes), (piece) => void written.push(piece));
  const copy = concatBytes(written);
  const tape = await openTape(copy);
  expect(tape.file.timeline().stretches()).toEqual(report.kept);
  const key = Buffer.from(copy).toString("latin1");
  if (readBefore.has(key)) return { ...report, tape, copy };
  readBefore.add(key);
  expect((await verify(copy)).problems).toEqual([]);
  const ticks = ticksIn(report.kept);
  const states = await Promise.all(ticks.map((tick) => tape.stateAt(tick)));
  expect(JSON.stringify(states)).toBe(JSON.stringify(ticks.map((tick) => truth[tick])));
  return { ...report, tape, copy };
}

function header(type, length) {
  const bytes = Uint8Array.of(type, 0, 0, 0, 0, 0, 0);
  viewOf(bytes).setUint32(1, length, true);
  viewOf(bytes).setUint16(5, headerCheck(bytes), true);
  return bytes;
}

test("S19 a tape cut at any byte opens and recovers to its last whole segment, or says where it was cut", async () => {
  const sample = straight().end();
  const { bytes, records, truth } = sample;
  for (let size = 1; size < bytes.length; size++) {
    const cut = bytes.subarray(0, size);
    const last = records.findLast((it) => /keyframe|segment/.test(it.kind) && it.end <= size);
    expect((await verify(cut)).problems[0].message).toContain(`byte ${size}`);
    if (!last) {
      const error = { code: "damaged", message: expect.stringContaining(`cut at byte ${size}`) };
      await expect(openTape(cut)).rejects.toMatchObject(error);
      await expect(recover(cut, truth)).rejects.toMatchObject(error);
      continue;
    }
    const tape = await openTape(cut);
    expect(tape.info).toMatchObject({ headTick: last.toTick, complete: false });
    expect(await tape.stateAt(last.toTick)).toEqual(truth[last.toTick]);
    const report = await recover(cut, truth);
    const torn = records.find((it) => it.start < size && size < it.end && it.kind !== "index");
    expect(report.kept).toEqual([[0, last.toTick]]);
    expect([size, report.losses, report.lostAfter !== null]).toEqual([size, !!torn, !!torn]);
    if (torn?.kind === "segment" && size > torn.start + 20) {
      expect(report.lost).toEqual([[torn.fromTick + 1, torn.toTick]]);
    }
  }
});

test("any one wrong byte fails verification, and recovery accounts for every tick", async () => {
  const { bytes, truth } = rewound().end();
  for (let at = 0; at < bytes.length; at++) {
    if (at >= 8 && at < 12) continue; // The version: see below.
    const damaged = spoiled(bytes, at);
    if (at >= 8) expect((await verify(damaged)).ok).toBe(false);
    const { kept, lost, lostAfter } = await recover(damaged, truth);
    expect([...ticksIn(kept), ...ticksIn(lost)].sort((a, b) => a - b).join()).toBe(
      `${ticksIn([[0, 85]])}`,
    );
    expect(lostAfter).toBeNull();
  }
});

describe("recover", () => {
  const hit = (sample, ...where) => spoiled(sample.bytes, sample.find(...where).start + 14);

  test("keeps a sound tape whole, with its takes, markers, events and audit log", async () => {
    const audit = { at: 1, by: "host", command: "commit", fromTick: 60, toTick: 25 };
    const sample = rewound({ metadata: { map: "dunes" } })
      .fact({ kind: "audit", ...audit })
      .end();
    const { tape, ...report } = await recover(sample.bytes, sample.truth);
    expect(report).toMatchObject({ losses: false, finished: true, problems: [] });
    const original = await openTape(sample.bytes);
    expect({ ...tape.info, bytes: 0 }).toEqual({ ...original.info, bytes: 0 });
    expect(await tape.events()).toMatchObject([{ name: "coin", tick: 20 }]);
    expect(await tape.stateAt(60, { take: 1 })).toEqual(straight().truth[60]);
  });

  test.each([true, false])("goes on from the next keyframe (index: %s)", async (indexed) => {
    const sample = indexed ? straight().end() : straight();
    const report = await recover(hit(sample, "segment", 10), sample.truth);
    expect(report).toMatchObject({ losses: true, lost: [[11, 29]], lostAfter: null });
    expect(report.problems[0].offset).toBe(sample.find("segment", 10).start);
    expect(report.tape.info.lost).toEqual([[11, 29]]);
    expect(await recover(report.copy, sample.truth)).toMatchObject({ losses: false, lost: [] });
  });

  test("names a lost start, and a lost tail", async () => {
    const sample = straight();
    expect((await recover(hit(sample, "keyframe", 0), sample.truth)).lost).toEqual([[0, 29]]);
    const open = await recover(hit(sample, "segment", 50), sample.truth);
    expect(open).toMatchObject({ losses: true, lost: [], lostAfter: 50 });
    const indexed = await recover(hit(sample.end(), "segment", 50), sample.truth);
    expect(indexed).toMatchObject({ losses: true, lost: [[51, 60]], lostAfter: null });
  });

  test("loses nothing to a damaged checksum, index, or fact that the index repeats", async () => {
    const sample = straight().end();
    const checksum = spoiled(sample.bytes, sample.find("segment", 10).end - 2);
    for (const bytes of [checksum, hit(sample, "index"), hit(sample, "marker")]) {
      const { losses, problems, tape } = await recover(bytes, sample.truth);
      expect([losses, problems.length, tape.info.markers.length]).toEqual([false, 1, 2]);
    }
  });

  test("says which ticks lost their events", async () => {
    const sample = straight().end();
    const report = await recover(hit(sample, "notes"), sample.truth);
    expect(report).toMatchObject({ losses: true, lost: [], lostNotes: [[20, 20]] });
  });

  test("finds its way after bytes were put in or taken out", async () => {
    const sample = straight().end();
    const { bytes, truth } = sample;
    const { start, end } = sample.find("segment", 10);
    const joined = (from, to, between = []) =>
      concatBytes([bytes.subarray(0, from), ...between, bytes.subarray(to)]);
    expect((await recover(joined(start, start, [noise(200_000)]), truth)).lost).toEqual([]);
    expect((await recover(joined(start + 20, start + 60), truth)).lost).toEqual([[11, 29]]);
    expect((await recover(joined(start, end), truth)).lost).toEqual([[11, 29]]);
  });

  test("goes on without a header", async () => {
    const { bytes, truth } = straight().end();
    const report = await recover(spoiled(bytes, 0, 30), truth);
    expect(report).toMatchObject({ losses: true, lostHeader: true, kept: [[0, 60]] });
  });

  test("never passes a discarded take off as the surviving one", async () => {
    for (const sample of [rewound(), rewound().end()]) {
      const report = await recover(hit(sample, "keyframe", 25), sample.truth);
      expect(report).toMatchObject({ lost: [[26, 64]], unplacedTakes: [] });
      expect(await report.tape.stateAt(60, { take: 1 })).toEqual(straight().truth[60]);
    }
    const sample = rewound();
    const both = spoiled(sample.bytes, sample.find("take").start, sample.find("keyframe", 25).end);
    expect(await recover(both, sample.truth)).toMatchObject({
      lost: [[1, 64]],
      unplacedTakes: [2],
    });
    const cut = await openTape(sample.bytes.subarray(0, sample.find("take").end));
    expect(cut.info.headTick).toBe(25);
  });

  test("nor when the start of the tape is lost too", async () => {
    const sample = straight().event("discarded").commit(25).play(40).keyframe().play(20).end();
    const without = (...ticks) =>
      ticks.reduce(
        (bytes, tick) => spoiled(bytes, sample.find("keyframe", tick).end - 6),
        sample.bytes,
      );
    for (const bytes of [without(0, 25), without(0, 25, 30)]) {
      const { kept, tape } = await recover(bytes, sample.truth);
      expect(kept).toEqual([[65, 85]]);
      expect((await tape.events()).map(({ name }) => name)).not.toContain("discarded");
      expect(tape.info.markers.map(({ label }) => label)).not.toContain("goal");
    }
  });

  test("reports the losses of a discarded take apart", async () => {
    const sample = rewound().end();
    expect(await recover(hit(sample, "segment", 40, 1), sample.truth)).toMatchObject({
      losses: true,
      lost: [],
      lostFromDiscardedTakes: [{ take: 1, ticks: [[41, 60]] }],
    });
  });

  test("refuses an empty, a foreign and a newer file", async () => {
    const newer = straight().end().bytes;
    newer[8] = 3;
    for (const use of [verify, (bytes) => recover(bytes, [])]) {
      await expect(use(new Uint8Array(0))).rejects.toMatchObject({ code: "not_a_tape" });
      await expect(use(noise(100_000))).rejects.toMatchObject({ code: "not_a_tape", offset: 0 });
      await expect(use(newer)).rejects.toThrow(/version 3.*Upgrade/);
    }
  });
});

describe("verify", () => {
  test("counts what it checked, in a tape that was saved twice", async () => {
    const report = await verify(straight().end().play().end().bytes);
    expect(report).toMatchObject({ ok: true, records: 17, ticks: 70, checksums: 9, problems: [] });
  });

  test("finds a world that differs from its checksum, and recovery drops it", async () => {
    const sample = new Sample().play().play(10, 1).play().keyframe().play().end();
    expect((await verify(sample.bytes)).problems).toEqual([
      {
        offset: sample.find("segment", 10).start,
        message: expect.stringMatching(/tick 20 does not match/),
      },
    ]);
    expect((await recover(sample.bytes, sample.truth)).lost).toEqual([[11, 29]]);
  });

  test("finds an index that disagrees with the records", async () => {
    const sample = straight();
    (sample.encoder as any).contents.entries.pop();
    expect((await verify(sample.end().bytes)).problems[0].message).toMatch(/index does not agree/);
  });

  test("passes on a failure to read, rather than call it damage", async () => {
    const read = () => Promise.reject(new Error("the cable is out"));
    await expect(verifyTape({ size: 100, read })).rejects.toThrow("the cable is out");
  });
});

describe("S20", () => {
  test.each([2 ** 32 - 1, 200 * 2 ** 20])(
    "a record that claims %i bytes is never read",
    async (length) => {
      const { bytes, truth } = new Sample().play();
      const hostile = concatBytes([bytes, header(RECORD.segment, length), noise(100)]);
      expect((await openTape(hostile)).info.damage.offset).toBe(bytes.length);
      expect((await verify(hostile)).problems[0].offset).toBe(bytes.length);
      expect((await recover(hostile, truth)).kept).toEqual([[0, 10]]);
      const first = concatBytes([bytes.subarray(0, 12), header(RECORD.header, length), noise(100)]);
      await expect(openTape(first)).rejects.toMatchObject({ code: "damaged", offset: 12 });
    },
  );

  test.each([
    ["one block", 1, 2 ** 25, /cannot be inflated/],
    ["many blocks", 5000, 2 ** 16, /inflates past/],
  ])("a segment that inflates without end is refused: %s", async (_, blocks, size, message) => {
    const sample = new Sample();
    const offset = sample.encoder.size;
    const body = new ByteWriter();
    const zeros = deflateRawSync(new Uint8Array(size));
    for (let i = 0; i < blocks; i++) {
      body.uint(2 ** 16 * 2 + 1);
      body.sized(zeros);
    }
    body.raw(new Uint8Array(2));
    const extent = { take: 1, fromTick: 0, toTick: 1, fromMs: 0, toMs: 50, empty: false };
    sample.encoder.add({ kind: "segment", ...extent }, body.bytes());
    const { bytes, truth } = sample.end();
    const error = { offset, message: expect.stringMatching(message) };
    await expect((await openTape(bytes)).stateAt(1)).rejects.toMatchObject(error);
    expect((await verify(bytes)).problems).toEqual([error]);
    expect((await recover(bytes, truth)).lost).toEqual([[1, 1]]);
  });

  test("a file full of false starts is read a bounded number of times", async () => {
    const { bytes } = new Sample();
    const hostile = concatBytes([bytes, ...Array(300_000).fill(header(RECORD.segment, 1_100_000))]);
    let read = 0;
    const source = {
      size: hostile.length,
      read: async (at, length) => ((read += length), hostile.subarray(at, at + length)),
    };
    expect((await recoverTape(source, () => undefined)).kept).toEqual([[0, 0]]);
    expect(read).toBeLessThan(hostile.length * 20);
  });

  test("a flood of bad records gives a short report", async () => {
    const pieces = [new Sample().bytes];
    for (let i = 0; i < 500; i++) {
      const seed = viewOf(pieces[i]).getUint32(pieces[i].length - 4, true);
      pieces.push(frameRecord(RECORD.fact, [Uint8Array.of(0xc1)], seed));
    }
    const { problems, moreProblems } = await verify(concatBytes(pieces));
    expect([problems.length, moreProblems]).toEqual([50, 450]);
  });
});
