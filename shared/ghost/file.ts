import { ByteReader, ByteWriter, malformed, viewOf } from "../bytes.js";
import { DoOverError } from "../errors.js";
import { limits } from "../limits.js";
import { platform } from "../platform.js";
import { finish } from "../steps.js";
import { pack, unpack } from "../tape/pack.js";
import { toByteSource, type TapeSource } from "../tape/sources.js";
import { readStreams, writeBlocks } from "../timeline/blocks.js";
import { ghostOf, type Ghost, type GhostFrame } from "./ghost.js";

/** docs/ghosts.md gives the layout. */
const MAGIC = Uint8Array.of(0x89, 0x47, 0x48, 0x4f, 0x53, 0x54, 0x0d, 0x0a);
const VERSION = 1;
const CHANNELS = ["position", "rotation", "scale"] as const;
const WIDTHS = { position: [2, 3], rotation: [0, 1, 3, 4], scale: [0, 1, 2, 3] };
/** Scaled values stay under this, so that their second differences are exact. */
const LARGEST = 2 ** 48;

function differences(values: number[]): number[] {
  return values.map((value, i) => value - (values[i - 1] ?? 0));
}

const weight = (values: number[]): number =>
  values.reduce((sum, value) => sum + Math.log2(1 + Math.abs(value)), 0);

const scale = (value: number, places: number): number =>
  places < 0 ? value / 10 ** -places : value * 10 ** places;

/** Rounds to `places` decimals, or to fewer when that loses nothing or the values are huge. */
function writeColumn(out: ByteWriter, values: number[], places: number): void {
  const largest = values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  if (!Number.isFinite(largest)) {
    throw new DoOverError("bad_argument", "Every frame of a ghost needs the same finite numbers.");
  }
  while (scale(largest, places) >= LARGEST) places--;
  let scaled = values.map((value) => Math.round(scale(value, places)));
  for (; places > 0 && scaled.every((value) => value % 10 === 0); places--) {
    scaled = scaled.map((value) => value / 10);
  }
  const steps = differences(scaled);
  const curves = differences(steps);
  const smooth = weight(curves) < weight(steps);
  out.int(places);
  out.byte(smooth ? 2 : 1);
  for (const value of smooth ? curves : steps) out.int(value);
}

function readColumn(input: ByteReader, count: number): Float64Array {
  const places = input.int();
  const order = input.count(2, "a column's order");
  const values = new Float64Array(count);
  for (let i = 0, value = 0, step = 0; i < count; i++) {
    step = input.int() + (order === 2 ? step : 0);
    values[i] = scale((value += step), -places);
    if (!Number.isFinite(values[i])) throw malformed("a number is out of range");
  }
  return values;
}

/** Enough decimals to tell apart ten thousand places along the longest side of the path. */
function placesFor(frames: GhostFrame[]): number {
  const [{ position: start }] = frames;
  const reach = frames.reduce(
    (most, { position }) => Math.max(most, ...position.map((n, i) => Math.abs(n - start[i]))),
    0,
  );
  return Math.min(9, Math.max(0, Math.ceil(4 - Math.log10(reach || 1))));
}

/** A ghost as the bytes of a `.ghost` file. Positions are rounded to `decimals` places. */
export function encodeGhost(ghost: Ghost, options: { decimals?: number } = {}): Uint8Array {
  const { label, source, metadata, frames } = ghost;
  if (!(frames?.length > 0 && frames.length <= limits.ghostFrames)) {
    const message = `A ghost has 1 to ${limits.ghostFrames} frames, not ${frames?.length}.`;
    throw new DoOverError("bad_argument", message);
  }
  const { decimals = placesFor(frames) } = options;
  if (!Number.isInteger(decimals) || decimals < 0 || decimals > 12) {
    throw new DoOverError(
      "bad_option",
      `decimals is a whole number from 0 to 12, not ${decimals}.`,
    );
  }
  const body = new ByteWriter();
  const column = (read: (frame: GhostFrame) => number | undefined, places: number): void =>
    writeColumn(
      body,
      frames.map((frame) => read(frame) ?? NaN),
      places,
    );
  body.sized(pack({ label, source, metadata }, "The ghost's metadata"));
  body.uint(frames.length);
  column((frame) => frame.tick, 0);
  column((frame) => frame.timeMs, 3);
  column((frame) => frame.distance, decimals);
  column((frame) => (frame.gap ? 1 : 0), 0);
  for (const channel of CHANNELS) {
    const width = frames[0][channel]?.length ?? 0;
    body.byte(width);
    const places = channel === "position" ? decimals : width === 4 ? 4 : 3;
    for (let i = 0; i < width; i++) column((frame) => frame[channel]?.[i], places);
  }
  const out = new ByteWriter();
  out.raw(MAGIC);
  out.byte(VERSION);
  finish(writeBlocks(out, body.bytes()));
  out.uint32(platform.crc32(out.bytes(), 0));
  return out.bytes().slice();
}

function readBody(input: ByteReader): Ghost {
  const about = unpack(input.sized()) as Partial<Ghost> | null;
  if (typeof about?.label !== "string") throw malformed("it has no label");
  const count = input.count(Math.min(limits.ghostFrames, input.remaining), "its number of frames");
  if (count === 0) throw malformed("it has no frames");
  const [ticks, times, distances, gaps] = [0, 1, 2, 3].map(() => readColumn(input, count));
  if ([ticks, times, distances].some((list) => list.some((value, i) => value < list[i - 1]))) {
    throw malformed("its frames are out of order");
  }
  const frames = Array.from(ticks, (tick, i): GhostFrame => {
    const frame = { tick, timeMs: times[i], distance: distances[i], position: [] };
    return gaps[i] ? { ...frame, gap: true } : frame;
  });
  for (const channel of CHANNELS) {
    const length = input.byte();
    if (!WIDTHS[channel].includes(length)) throw malformed(`a ${channel} has ${length} numbers`);
    const columns = Array.from({ length }, () => readColumn(input, count));
    if (length > 0) frames.forEach((frame, i) => (frame[channel] = columns.map((c) => c[i])));
  }
  const { tapeId, key } = about.source ?? {};
  const source = typeof tapeId === "string" && typeof key === "string" ? { tapeId, key } : null;
  return ghostOf({ label: about.label, source, metadata: about.metadata ?? null }, frames);
}

function checkStart(start: Uint8Array): void {
  if (MAGIC.some((byte, i) => start[i] !== byte)) {
    throw new DoOverError("not_a_tape", "This is not a DoOver ghost: it does not start as one.");
  }
  if (start[MAGIC.length] > VERSION) {
    const message = `This ghost has format version ${start[MAGIC.length]}, and this DoOver reads up to ${VERSION}. Upgrade doover to open it.`;
    throw new DoOverError("newer_format", message);
  }
}

/** Reads a `.ghost` file from a path, a URL, bytes, a Blob or a stream. */
export async function openGhost(source: TapeSource): Promise<Ghost> {
  const file = await toByteSource(source, checkStart);
  checkStart(await file.read(0, Math.min(file.size, MAGIC.length + 1)));
  if (file.size > limits.ghostBytes) {
    const message = `This ghost takes ${file.size} bytes, and the limit is ${limits.ghostBytes}.`;
    throw new DoOverError("limit", message);
  }
  const bytes = await file.read(0, file.size);
  const end = bytes.length - 4;
  try {
    if (platform.crc32(bytes.subarray(0, end), 0) !== viewOf(bytes).getUint32(end, true)) {
      throw malformed("it does not match its checksum");
    }
    const [body] = await readStreams(bytes.subarray(MAGIC.length + 1, end), 1);
    return readBody(new ByteReader(body));
  } catch (cause) {
    if (!(cause instanceof DoOverError)) throw cause;
    throw new DoOverError("damaged", `The ghost is damaged: ${cause.message}.`, { cause });
  }
}
