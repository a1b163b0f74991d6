import "../../../server/platform.js";
import { concatBytes } from "../../../shared/bytes.js";
import { WorldWriter } from "../../../shared/playback/world-writer.js";
import { TapeEncoder } from "../../../shared/tape/encoder.js";
import type { Fact, TapeHeader } from "../../../shared/tape/facts.js";
import { TapeFile } from "../../../shared/tape/file.js";
import type { Note } from "../../../shared/tape/notes.js";
import { bytesSource } from "../../../shared/tape/sources.js";
import { readStreams } from "../../../shared/timeline/blocks.js";
import { Ref, type NodeType, type World, type WorldNode } from "../../../shared/world/node.js";

const typeOf = new WeakMap<object, NodeType>();

/** Has an object, a Map or an array recorded as a Schema type. */
export function typed<T extends object>(type: NodeType, value: T): T {
  typeOf.set(value, type);
  return value;
}

/** Turns a live graph into worlds, in which each object keeps its id. */
export function snapshots(): (root: object) => World {
  const ids = new WeakMap<object, number>();
  let count = 0;
  return (root) => {
    const world = new Map<number, WorldNode>();
    const convert = (value: any): any => {
      if (typeof value !== "object" || value === null) return value;
      if (!ids.has(value)) ids.set(value, count++);
      const id = ids.get(value)!;
      if (world.has(id)) return new Ref(id);
      world.set(id, undefined as never);
      if (value instanceof Float32Array) {
        const type = { kind: "typed", name: "Float32Array", element: "Float32Array" } as const;
        world.set(id, { type, keys: [], values: value.slice() });
        return new Ref(id);
      }
      const listed = Array.isArray(value) || value instanceof Set;
      const entries: any[] = value instanceof Map ? [...value] : Object.entries(value);
      const kind = value.constructor?.name?.toLowerCase?.();
      world.set(id, {
        type: typeOf.get(value) ?? { kind: listed || kind === "map" ? kind : "object", name: "" },
        keys: listed ? [] : entries.map(([key]) => convert(key)),
        values: (listed ? [...value] : entries.map(([, item]) => item)).map(convert),
      });
      return new Ref(id);
    };
    convert(root);
    return world;
  };
}

export interface Script {
  ticks: number;
  /** The recorded root. `step` changes it in place. */
  root: object;
  step?: (tick: number) => void;
  firstTick?: number;
  deltaMs?: (tick: number) => number;
  /** Ticks that the tape has lost. */
  lost?: (tick: number) => boolean;
  header?: Partial<TapeHeader>;
  notes?: Note[];
  facts?: Fact[];
}

export async function record(script: Script): Promise<Uint8Array> {
  const { ticks, root, step, firstTick = 0, deltaMs = () => 50, notes = [] } = script;
  const chunks: Uint8Array[] = [];
  const header = { id: "match", kind: "world", createdAt: 1000, ...script.header } as TapeHeader;
  const writer = new WorldWriter(header, (bytes) => chunks.push(bytes));
  const snapshot = snapshots();
  for (let tick = 0, timeMs = 0; tick <= ticks; tick++) {
    if (tick > 0) step?.(tick);
    if (tick > 0) timeMs += deltaMs(tick);
    const world = snapshot(root);
    if (tick < firstTick || script.lost?.(tick)) continue;
    await writer.add({ tick, timeMs, deltaMs: deltaMs(tick), world, moved: "all" });
    for (const note of notes) if (Math.min(note.tick, ticks) === tick) await writer.note(note);
  }
  for (const fact of script.facts ?? []) writer.fact(fact);
  await writer.end();
  return concatBytes(chunks);
}

/** One tape in which each of the given tapes is a take. */
export async function takes(...tapes: Uint8Array[]): Promise<Uint8Array> {
  const chunks: Uint8Array[] = [];
  let encoder: TapeEncoder | undefined;
  for (const [i, bytes] of tapes.entries()) {
    const file = await TapeFile.open(bytesSource(bytes));
    encoder ??= new TapeEncoder(file.contents.header, (chunk) => chunks.push(chunk));
    for await (const [entry, body] of file.bodies(file.contents.entries)) {
      encoder.add({ ...entry, take: i + 1 }, body);
    }
    for (const fact of file.contents.facts) encoder.fact({ ...fact, take: i + 1 } as Fact);
  }
  encoder!.end();
  return concatBytes(chunks);
}

/** A tape's bytes, followed by everything in it inflated, as text. */
export async function inflated(bytes: Uint8Array): Promise<string> {
  const file = await TapeFile.open(bytesSource(bytes));
  const pieces = [bytes];
  for await (const [entry, body] of file.bodies(file.contents.entries)) {
    pieces.push(...(await readStreams(body, entry.kind === "notes" ? 1 : 2)));
  }
  return Buffer.concat(pieces).toString("latin1");
}

export const marker = (label: string, tick: number): Fact => ({
  kind: "marker",
  label,
  take: 1,
  tick,
  timeMs: tick * 50,
});

export const event = (name: string, tick: number, data?: unknown): Note => ({
  kind: "event",
  name,
  tick,
  data,
});

/** Two cars at 20 Hz. Bo leaves at tick 40, and a coin exists from tick 10 to 12. */
export function race(ticks: number, more: Partial<Script> = {}, pace = 1): Promise<Uint8Array> {
  const world: any = {
    lap: 0,
    cars: { ana: { name: "Ana", x: 0, y: 0 }, bo: { name: "Bo", x: 0, y: 5 } },
  };
  const step = (tick: number) => {
    world.lap = Math.floor(tick / 100);
    world.cars.ana.x += tick > (more.firstTick ?? 0) ? pace : 1;
    if (tick < 40) world.cars.bo.x -= 2;
    else delete world.cars.bo;
    if (tick === 10) world.coin = { worth: 5 };
    if (tick === 13) delete world.coin;
  };
  return record({ ticks, root: { world }, step, ...more });
}

/** Take 1 runs to tick 100. Take 2 goes on from tick 60 to 80, with Ana ten times as fast. */
export async function raceWithDoOver(): Promise<Uint8Array> {
  const first = await race(100, {
    notes: [event("start", 1), event("bump", 60), event("crash", 70)],
    facts: [marker("bend", 20), marker("wreck", 70)],
  });
  return takes(first, await race(80, { firstTick: 60, notes: [event("win", 75)] }, 10));
}
