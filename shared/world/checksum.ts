import { HOLE, Ref, type Value, type World, type WorldNode } from "./node.js";

const double = new Float64Array(1);
const halves = new Int32Array(double.buffer);

function mix(hash: number, word: number): number {
  const product = Math.imul(hash ^ word, 0x9e3779b1);
  return product ^ (product >>> 15);
}

export function hashText(text: string, seed = 0): number {
  let hash = seed;
  for (let i = 0; i < text.length; i++) hash = mix(hash, text.charCodeAt(i));
  return mix(hash, text.length);
}

function hashValue(hash: number, value: Value): number {
  switch (typeof value) {
    case "number":
      if (value !== value) return mix(hash, 1);
      double[0] = value;
      return mix(mix(mix(hash, 2), halves[0]), halves[1]);
    case "string":
      return hashText(value, mix(hash, 3));
    case "bigint":
      return hashText(value.toString(), mix(hash, 4));
    case "boolean":
      return mix(hash, value ? 5 : 6);
    default:
      if (value instanceof Ref) return mix(mix(hash, 7), value.id);
      return mix(hash, value === null ? 8 : value === HOLE ? 9 : 10);
  }
}

/** A checksum is the sum of these, so a recorder can keep it up to date cell by cell. */
export function hashCell(id: number, position: number, value: Value): number {
  return hashValue(mix(mix(1, id), position), value);
}

export function hashKeys(id: number, keys: readonly Value[]): number {
  let sum = 0;
  for (let i = 0; i < keys.length; i++) sum = (sum + hashCell(id, ~i, keys[i])) | 0;
  return sum;
}

export function hashNode(id: number, { keys, values }: WorldNode): number {
  let sum = hashKeys(id, keys);
  for (let i = 0; i < values.length; i++) sum = (sum + hashCell(id, i, values[i])) | 0;
  return sum;
}

export function checksumOf(world: World): number {
  let sum = 0;
  for (const [id, node] of world) sum = (sum + hashNode(id, node)) | 0;
  return sum >>> 0;
}
