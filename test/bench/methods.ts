import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateRawSync } from "node:zlib";
import { Encoder } from "@colyseus/schema";
import { LoroDoc, LoroMap } from "loro-crdt";
import { pack } from "msgpackr";
import { create } from "mutative";
import { armed, saveAndProve } from "./measure.js";
import { copyOf, plainOf, type WorldKind } from "./worlds.js";

Encoder.BUFFER_SIZE = 4 * 1024 * 1024;

/** One world being recorded in one way. */
export interface Run {
  /** Untimed: before the next `ticks` ticks. */
  prepare?(ticks: number): void;
  /** The game's step, where it can be told apart from the recording. */
  step?(): void;
  record(): void;
  /** After each round. */
  flush?(): void;
  /** Untimed: after each round. */
  check?(): void;
  /** The bytes written. */
  finish(): number | Promise<number>;
}

export type Method = (kind: WorldKind, dir: string) => Run | Promise<Run> | undefined;

/** A Schema state has an encoder, as in a room, whose changes are cleared at each tick. */
function started(kind: WorldKind) {
  const { state, step } = kind.make();
  const encoder = kind.form === "Schema" ? new Encoder(state) : undefined;
  encoder?.discardChanges();
  const advance = () => {
    encoder?.discardChanges();
    step(state);
  };
  return { state, encoder, advance };
}

/** Keeps pieces, and writes them to a file after each round. */
export function output(dir: string, deflate = false) {
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  return {
    add: (piece: Uint8Array) => void pieces.push(piece),
    flush() {
      const joined = Buffer.concat(pieces.splice(0));
      const written = deflate ? deflateRawSync(joined) : joined;
      writeFileSync(join(dir, "alternative"), written);
      bytes += written.length;
    },
    finish: () => bytes,
  };
}

export async function doover(kind: WorldKind, dir: string): Promise<Run> {
  const { state, advance } = started(kind);
  const recording = await armed(state, dir);
  const states = new Map();
  return {
    step: advance,
    record: () => recording.capture(1000 / kind.hz),
    check: () => void states.set(recording.status().headTick, copyOf(state)),
    finish: async () => (await saveAndProve(recording, dir, states)).bytes,
  };
}

export const snapshots =
  (deflate: boolean) =>
  (kind: WorldKind, dir: string): Run => {
    const { state, advance } = started(kind);
    const out = output(dir, deflate);
    return { ...out, step: advance, record: () => out.add(pack(plainOf(state))) };
  };

export const patches: Method = (kind, dir) => {
  if (kind.form !== "Schema") return undefined;
  const { encoder, advance } = started(kind);
  const out = output(dir);
  let ticks = 0;
  const record = () => {
    const isKeyframe = ++ticks % (kind.hz * 5) === 0;
    out.add(Buffer.from(isKeyframe ? encoder!.encodeAll() : encoder!.encode()));
  };
  return { ...out, step: advance, record };
};

function drafted(kind: WorldKind) {
  const world = kind.make();
  return () => {
    const [state, changes] = create(world.state, world.step, { enablePatches: true });
    world.state = state;
    return changes;
  };
}

export const mutative: Method = (kind, dir) => {
  if (kind.form !== "plain") return undefined;
  const next = drafted(kind);
  const out = output(dir);
  return { ...out, record: () => out.add(pack(next())) };
};

/** A tree of Loro maps, with each one's handle kept so that a write looks nothing up in WASM. */
class Branch {
  readonly children = new Map<string, Branch>();
  constructor(readonly map: LoroMap) {}

  set(key: string, value: any) {
    if (typeof value !== "object") return this.map.set(key, value);
    const child = new Branch(this.map.setContainer(key, new LoroMap()));
    this.children.set(key, child);
    for (const [name, item] of value instanceof Map ? value : Object.entries(value)) {
      child.set(name, item);
    }
  }

  apply({ op, path, value }: any, depth = 0): void {
    const key = String(path[depth]);
    if (depth < path.length - 1)
      return this.children.get(key)!.apply({ op, path, value }, depth + 1);
    if (op !== "remove") return this.set(key, value);
    this.map.delete(key);
    this.children.delete(key);
  }
}

/** Loro is handed each tick's writes ready made, so only its own work is timed. */
export const loro: Method = (kind, dir) => {
  if (kind.form !== "plain") return undefined;
  const next = drafted(kind);
  const doc = new LoroDoc();
  const root = new Branch(doc.getMap("world"));
  for (const [key, value] of Object.entries(kind.make().state)) root.set(key, value);
  doc.commit();
  const out = output(dir);
  let from = doc.oplogVersion();
  let writes: unknown[][] = [];
  return {
    prepare: (ticks) => void (writes = Array.from({ length: ticks }, next)),
    record() {
      for (const write of writes.shift()!) root.apply(write);
      doc.commit();
    },
    flush() {
      out.add(doc.export({ mode: "update", from }));
      from = doc.oplogVersion();
      out.flush();
    },
    finish: () => (doc.free(), out.finish()),
  };
};
