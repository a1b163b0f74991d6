import { concatBytes } from "../../shared/bytes.js";
import { finish } from "../../shared/steps.js";
import { RECORD } from "../../shared/tape/records.js";
import { SegmentBuilder } from "../../shared/timeline/builder.js";
import { Segment } from "../../shared/timeline/segment.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { HOLE, KINDS, Ref, isKeyed } from "../../shared/world/node.js";
import type { Random } from "../support/random.js";
import { putTogether, repack, type Opened } from "./records.js";

const NUMBERS = [0, 1, 2, 127, 4096, 4097, 2 ** 31, 2 ** 32, 2 ** 50, 2 ** 53 - 1];
const ODD = [...NUMBERS, -1, 0.5, NaN, Infinity, -Infinity, null, undefined, true, 2n ** 70n];
const TEXTS = ["", "__proto__", "constructor", "toString", "length", "0:1:x", "\ud83d", "room"];
/** Huge LEB128 numbers, MessagePack's long forms, and each extension that msgpackr knows. */
const TOKENS = [
  [0xff, 0xff, 0xff, 0xff, 0x0f],
  [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x0f],
  [0x80, 0x80, 0x80, 0x01],
  [7, 0, 0, 0, 0, 0, 0, 0xf8, 0x7f],
  ...[0xc6, 0xc9, 0xdb, 0xdd, 0xdf].map((tag) => [tag, 0x7f, 0xff, 0xff, 0xff]),
  ...[0, 0x42, 0x62, 0x65, 0x69, 0x70, 0x72, 0x73, 0x74, 0x78, 0xff].map((type) => [
    0xd4,
    type,
    64,
  ]),
  [0xc1],
];

export function spoilBytes(bytes: Uint8Array, random: Random): Uint8Array {
  const at = random.below(random.chance(0.2) ? Math.min(bytes.length, 16) : bytes.length);
  const from = random.below(bytes.length);
  const [removed, added] = random.pick<[number, ArrayLike<number>]>([
    [1, [bytes[at] ^ (1 << random.below(8))]],
    [1, [bytes[at] + random.pick([1, -1, 2, -2])]],
    [1, [random.below(20)]],
    [1, [random.below(256)]],
    [random.below(3), random.pick(TOKENS)],
    [1 + random.below(8), []],
    [random.below(8), bytes.subarray(from, from + random.below(64))],
    [random.chance(0.3) ? Infinity : 0, []],
  ]);
  const pieces = [bytes.subarray(0, at), Uint8Array.from(added), bytes.subarray(at + removed)];
  const spoiled = concatBytes(pieces);
  return random.chance(0.3) ? spoilBytes(spoiled, random) : spoiled;
}

const oddValue = (random: Random) =>
  random.pick<unknown>([...ODD, ...TEXTS, [], [[]], {}, { toString: 1 }, new Date(NaN)]);

const OPTIONAL =
  "parent continues stack setup public restorePointMs messages redoes warnings spectators kept".split(
    " ",
  );

/** Changes one field, which may lie deep in the value, as those of the header's `wire` do. */
export function spoilFields(value: any, random: Random) {
  const own = Object.keys(value);
  const key = random.pick(own.length > 0 && random.chance(0.7) ? own : OPTIONAL);
  const isDeep =
    value[key] instanceof Object && !ArrayBuffer.isView(value[key]) && random.chance(0.7);
  const spoiled = isDeep ? spoilFields(value[key], random) : oddValue(random);
  return Object.assign(Array.isArray(value) ? [...value] : { ...value }, { [key]: spoiled });
}

/** A keyframe that decodes, but whose objects are of the wrong kinds and hold the wrong things. */
function spoilWorld(streams: Uint8Array[], random: Random) {
  const { tracks } = new Segment(streams);
  const ids = [...tracks.keys()];
  const odds = random.pick([0.01, 0.05, 0.3]);
  const odd = (value: any) =>
    random.chance(odds)
      ? random.pick([random.pick([...ODD, ...TEXTS]), HOLE, new Ref(random.pick(ids))])
      : value;
  const builder = new SegmentBuilder();
  for (const [id, [{ node }]] of tracks as any) {
    let { type, keys, values } = node;
    if (type.kind !== "typed" && random.chance(odds)) {
      type = { ...type, kind: random.pick(KINDS.filter((kind) => kind !== "typed")) };
      keys = isKeyed(type.kind) ? values.map((_: unknown, i: number) => keys[i] ?? i) : [];
    }
    if (random.chance(odds)) {
      const key = random.pick(["props", "fields", "tags", "streams", "name", "source"]);
      const names = ["DataView", "ArrayBuffer"];
      type = { ...type, [key]: key === "name" ? random.pick(names) : random.pick([[], undefined]) };
    }
    if (type.kind !== "typed") [keys, values] = [keys.map(odd), values.map(odd)];
    builder.create(id, { type, keys, values });
  }
  return readStreamsNow(finish(builder.seal({ deltasMs: [], checksums: [] })).bytes, 2);
}

export const TAPE_TARGETS = ["file", "records", "segment", "world", "notes", "facts", "index"];

/** A tape with one of its layers spoiled. Except for `file`, every checksum around it is valid. */
export function spoilTape(sound: Opened[], target: string, random: Random) {
  const records = sound.map((record) => ({ ...record }));
  const one = (...types: number[]) => random.pick(records.filter((it) => types.includes(it.type)));
  const spoilOne = (streams: Uint8Array[]) => {
    const at = random.below(streams.length);
    return streams.with(at, spoilBytes(streams[at], random));
  };
  const change = (record: Opened, how: (streams: Uint8Array[]) => Uint8Array[]) =>
    (record.streams = how(record.streams));
  if (target === "index") return putTogether(records, spoilOne);
  if (target === "segment") change(one(RECORD.keyframe, RECORD.segment), spoilOne);
  if (target === "notes") change(one(RECORD.notes), spoilOne);
  if (target === "world") change(one(RECORD.keyframe), (streams) => spoilWorld(streams, random));
  if (target === "facts") {
    change(random.chance(0.3) ? records[0] : one(RECORD.fact), (streams) =>
      random.chance(0.4)
        ? spoilOne(streams)
        : [repack(streams[0], (value) => spoilFields(value, random))],
    );
  }
  for (let left = target === "records" ? 1 + random.below(3) : 0; left > 0; left--) {
    const record = one(RECORD.keyframe, RECORD.segment, RECORD.notes);
    const extent: any = record.extent;
    const key = random.pick(["take", "fromTick", "toTick", "fromMs", "toMs"]);
    const [at, far] = [random.below(records.length), random.pick(NUMBERS)];
    random.pick([
      () => records.splice(at, 1),
      () => records.splice(at, 0, random.pick(records)),
      () => (record.type = random.below(9)),
      () => (record.extent = { ...extent, empty: !extent.empty }),
      () => (record.extent = { ...extent, fromTick: far, toTick: far }),
      () => (record.extent = { ...extent, [key]: Math.min(far, 2 ** 50) }),
      () => (record.extent = { ...extent, [key]: extent[key] + random.pick([1, -1]) }),
    ])();
  }
  const bytes = putTogether(records, (streams) => (random.chance(0.7) ? streams : undefined));
  return target === "file" ? spoilBytes(bytes, random) : bytes;
}

const WORDS = [
  ..."back step to seek mark save load speed propose vote commit /rewind yes".split(" "),
  ...TEXTS,
  ...[" ", " ", " ", "-", "+", ".", ",", ":", '"', "“", "'", "1", "0", "9e999", "ms", "x", "%"],
  ...["１", "٣", "\u202e", "\u0301", "\0", "\n", "👩‍👩‍👧", "ß", "İ", "\ufdfa", "1:30", "1 000"],
];

export function oddCommand(random: Random): unknown {
  if (random.chance(0.03)) return oddValue(random);
  const word = () => random.pick(WORDS).repeat(random.chance(0.1) ? random.below(250) : 1);
  const start = random.chance(0.7) ? `${WORDS[random.below(10)]} ` : "";
  return start + Array.from({ length: random.below(6) }, word).join("");
}
