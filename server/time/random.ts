import { randomInt } from "node:crypto";
import { hashText } from "../../shared/world/checksum.js";

/** A seed is a whole number below 2^48. */
export const newSeed = (): number => randomInt(2 ** 48 - 1);

export function seedFrom(seed: number | string): number {
  if (typeof seed === "number" && Number.isInteger(seed) && seed >= 0 && seed < 2 ** 48)
    return seed;
  return (hashText(String(seed), 1) >>> 0) + (hashText(String(seed), 2) >>> 16) * 2 ** 32;
}

function scramble(word: number): number {
  word = Math.imul(word ^ (word >>> 16), 0x21f0aaad);
  word = Math.imul(word ^ (word >>> 15), 0x735a2d97);
  return word ^ (word >>> 15);
}

/**
 * The n-th number of a seed's sequence, in [0, 1). Being a function of a counter, its state is two
 * numbers that cost almost nothing on a tape. It is not for cryptography.
 */
export function randomAt(seed: number, draw: number): number {
  let left = scramble((seed | 0) ^ 0x9e3779b9) ^ (draw | 0);
  let right = scramble(Math.floor(seed / 2 ** 32) + 0x7f4a7c15) ^ Math.floor(draw / 2 ** 32);
  for (let round = 0; round < 3; round++) {
    right ^= scramble(left + (seed | 0) + round);
    left ^= scramble(right + 0x632be5ab);
  }
  return ((left >>> 5) * 2 ** 26 + (right >>> 6)) / 2 ** 53;
}
