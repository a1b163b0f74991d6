import { idFrom } from "../world/identity.js";
import { formatPath, type Path } from "../world/path.js";
import { applyNamings, parseCoordinates } from "./coordinates.js";

/** Where something is, and how it is turned and sized. */
export interface Pose {
  /** `[x, y]` or `[x, y, z]`. */
  position: number[];
  /** One angle, three Euler angles or a quaternion `[x, y, z, w]`, in the game's own units. */
  rotation?: number[];
  /** One factor, or one for each axis. */
  scale?: number[];
}

/** Something in a state that has a position. */
export interface Positioned extends Pose {
  /** The same from tick to tick: its path, in which an `id` stands in for an index in a list. */
  key: string;
  path: Path;
  /** Its `name` or the like, or else the end of its path. */
  label: string;
  /** The object itself or, where `coordinates` has named its parts, those by name. */
  value: Record<string, unknown>;
}

type Fields = Record<string, unknown>;

const AXES = [
  ["x", "y", "z"],
  ["X", "Y", "Z"],
  ["posX", "posY", "posZ"],
  ["positionX", "positionY", "positionZ"],
  ["pos_x", "pos_y", "pos_z"],
  ["px", "py", "pz"],
  ["col", "row"],
  ["column", "row"],
  ["lng", "lat"],
  ["lon", "lat"],
  ["longitude", "latitude"],
];
const PLACES = ["position", "pos", "location", "loc", "translation", "coords", "center", "xy"];
const HOLDERS = ["transform", "body"];
const ROTATIONS = ["rotation", "quaternion", "angle", "heading", "rot", "yaw", "orientation"];
const LABELS = ["name", "label", "nickname", "username"];

/** Vectors that are not places. */
const NOT_A_PLACE =
  /^(vel|velocity|linvel|angvel|speed|acc|accel|acceleration|force|gravity|wind|dir|direction|normal|aim|inputs?|size|scale|bounds|dimensions|offset|rotation|quaternion)$/i;

const isObject = (value: unknown): value is Fields => typeof value === "object" && value !== null;
const isNumber = (value: unknown): value is number => Number.isFinite(value);

function numbersOf(value: unknown, fewest: number, most: number): number[] | undefined {
  if (!Array.isArray(value) && !ArrayBuffer.isView(value)) return undefined;
  const list = value as ArrayLike<unknown>;
  if (!(list.length >= fewest && list.length <= most)) return undefined;
  const numbers = Array.from(list);
  return numbers.every(isNumber) ? numbers : undefined;
}

function axesOf(value: Fields): number[] | undefined {
  for (const names of AXES) {
    const x = value[names[0]];
    if (!isNumber(x)) continue;
    const y = value[names[1]];
    const z = names.length > 2 ? value[names[2]] : undefined;
    if (isNumber(z)) return [x, isNumber(y) ? y : 0, z];
    if (isNumber(y)) return [x, y];
  }
  return undefined;
}

function vectorOf(value: unknown): number[] | undefined {
  return isObject(value) ? (numbersOf(value, 2, 3) ?? axesOf(value)) : undefined;
}

function rotationOf(value: unknown): number[] | undefined {
  if (!isObject(value)) return isNumber(value) ? [value] : undefined;
  const { x, y, z, w } = value;
  const parts =
    numbersOf(value, 1, 4) ?? numbersOf(w === undefined ? [x, y, z] : [x, y, z, w], 3, 4);
  return parts?.length === 2 ? undefined : parts;
}

function first<T>(value: Fields, names: string[], read: (field: unknown) => T): T | undefined {
  for (const name of names) {
    const found = value[name] === undefined ? undefined : read(value[name]);
    if (found !== undefined) return found;
  }
  return undefined;
}

function ownPose(value: unknown): Pose | undefined {
  if (!isObject(value)) return undefined;
  const position = axesOf(value) ?? first(value, PLACES, vectorOf);
  if (!position) return undefined;
  const pose: Pose = { position };
  const rotation = first(value, ROTATIONS, rotationOf);
  const scale = isNumber(value.scale) ? [value.scale] : numbersOf(value.scale, 1, 3);
  if (rotation) pose.rotation = rotation;
  const size = scale ?? vectorOf(value.scale);
  if (size) pose.scale = size;
  return pose;
}

/** The pose of one object: from `x` and `y`, `x` and `z`, `position`, `pos`, `transform` and so on. */
export function poseOf(value: unknown): Pose | undefined {
  return isObject(value) ? (ownPose(value) ?? first(value, HOLDERS, ownPose)) : undefined;
}

const textOf = (value: unknown): string | undefined =>
  (typeof value === "string" && value !== "") || isNumber(value) ? String(value) : undefined;

function childrenOf(value: object): Iterable<[string | number, unknown]> {
  if (Array.isArray(value)) return value.entries();
  if (value instanceof Set) return [...value].entries();
  if (!(value instanceof Map)) return Object.entries(value);
  return [...value].map(([key, item], index) => [
    typeof key === "number" ? key : typeof key === "object" ? `#${index}` : String(key),
    item,
  ]);
}

/** It has coordinates, and nothing else. */
const isBare = (value: Fields): boolean => Object.keys(value).every((key) => /^[xyzw]$/i.test(key));

interface Visit {
  value: Fields;
  path: Path;
  /** The path, with ids for indexes. */
  lasting: Path;
  /** It is a plain field of something that has a position. */
  part: boolean;
}

const DEEPEST = 12;

/**
 * Everything in a plain state that has a position, nearest the root first, up to `most`. `coordinates`
 * names the parts of things that are rows, or have other field names: `"ships: id,x,y"`.
 */
export function findPositions(state: unknown, most = 20_000, coordinates = ""): Positioned[] {
  const namings = parseCoordinates(coordinates);
  const found: Positioned[] = [];
  const keys = new Set<string>();
  const seen = new Set<unknown>([state]);
  const queue: Visit[] = isObject(state)
    ? [{ value: applyNamings(namings, state, []) ?? state, path: [], lasting: [], part: false }]
    : [];
  for (const { value, path, lasting, part } of queue) {
    const pose = poseOf(value);
    // A bare vector on an entity is its target, its last position or the like.
    const bare = part && isBare(value);
    if (pose && !bare) {
      const name = formatPath(lasting);
      const key = keys.has(name) ? `${name} ${formatPath(path)}` : name;
      const last = lasting.at(-1);
      const label =
        first(value, LABELS, textOf) ??
        (typeof last === "string" ? last : formatPath(path.slice(-2)));
      keys.add(key);
      if (found.push({ ...pose, key, path, label, value }) >= most) break;
    }
    if (path.length === DEEPEST) continue;
    const listed = Array.isArray(value) || value instanceof Set;
    for (const [key, child] of childrenOf(value)) {
      if (!isObject(child) || seen.has(child)) continue;
      const childPath = [...path, key];
      const named = applyNamings(namings, child, childPath);
      if (!named && ArrayBuffer.isView(child)) continue;
      const fields = named ?? child;
      if (typeof key === "string") {
        if (pose && (PLACES.includes(key) || HOLDERS.includes(key))) continue;
        if (NOT_A_PLACE.test(key) && (pose || /^inputs?$/i.test(key) || isBare(child))) continue;
      }
      seen.add(child);
      queue.push({
        value: fields,
        path: childPath,
        lasting: [...lasting, (listed ? idFrom((field) => fields[field]) : undefined) ?? key],
        part: pose !== undefined && path.length > 0,
      });
    }
  }
  return found;
}

/** Which two axes to draw from above: `[0, 2]` when things spread more in z than in y. */
export function groundAxes(poses: Iterable<Pose>): [across: number, down: number] {
  const low = [Infinity, Infinity];
  const high = [-Infinity, -Infinity];
  for (const { position } of poses) {
    for (const axis of [0, 1]) {
      low[axis] = Math.min(low[axis], position[axis + 1] ?? 0);
      high[axis] = Math.max(high[axis], position[axis + 1] ?? 0);
    }
  }
  const [y, z] = [high[0] - low[0], high[1] - low[1]];
  // With nothing spread out yet, a y of 0 beside some z is a floor.
  return z > y || (y === 0 && z === 0 && low[0] === 0 && low[1] !== 0) ? [0, 2] : [0, 1];
}
