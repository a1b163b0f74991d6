import { limits } from "../limits.js";

/** `undefined`, a big integer and a date. msgpackr has others, which compile code or share objects. */
const EXTENSIONS = [0, 0x42, 0xff];

/** For the tags from 0xc4 on: how many bytes give a length, and how many more follow anyway. */
const LENGTH_BYTES = [1, 2, 4, 1, 2, 4, ...Array<number>(15).fill(0), 1, 2, 4, 2, 4, 2, 4];
const FIXED_BYTES = [0, 0, 0, 1, 1, 1, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 2, 3, 5, 9, 17];

/** A map is held twice while it is read: as a `Map`, then as an object. */
const OBJECT_BYTES = 256;
const VALUE_BYTES = 16;

const isExtension = (tag: number): boolean =>
  (tag >= 0xc7 && tag <= 0xc9) || (tag >= 0xd4 && tag <= 0xd8);

/**
 * Goes through MessagePack without making anything, since msgpackr takes memory for what a length
 * claims. It throws unless every claim is met, and gives about how much memory the value will take.
 */
export function checkPacked(bytes: Uint8Array): number {
  let memory = 0;
  let at = 0;
  for (let owed = 1; owed > 0; owed--) {
    if (owed > bytes.length - at) throw new Error("it ends too soon");
    const tag = bytes[at++];
    let length = 0;
    if (tag >= 0x80 && tag < 0xc0) length = tag & (tag < 0xa0 ? 15 : 31);
    else if (tag === 0xc1) throw new Error("it holds the unused tag");
    else if (tag >= 0xc4 && tag < 0xe0) {
      for (let left = LENGTH_BYTES[tag - 0xc4]; left > 0; left--)
        length = length * 256 + bytes[at++];
      if (isExtension(tag) && !EXTENSIONS.includes(bytes[at])) {
        throw new Error(`extension ${bytes[at]} is not one of a tape's`);
      }
      length += FIXED_BYTES[tag - 0xc4] ?? 0;
    }
    const isMap = tag >> 4 === 8 || tag === 0xde || tag === 0xdf;
    const isList = tag >> 4 === 9 || tag === 0xdc || tag === 0xdd;
    if (isMap || isList) owed += isMap ? length * 2 : length;
    else at += length;
    const isObject = isMap || isList || (tag >= 0xc4 && tag <= 0xc6) || isExtension(tag);
    memory += isObject ? OBJECT_BYTES : VALUE_BYTES;
    if (!(at <= bytes.length && owed < Infinity)) throw new Error("it ends too soon");
    if (memory > limits.readingBytes) throw new Error("it holds too many values");
  }
  return memory + at;
}
