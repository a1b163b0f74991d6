import { isDeepStrictEqual, types } from "node:util";
import { DoOverError, asDoOverError } from "../../shared/errors.js";
import { valueAt, type World } from "../../shared/world/node.js";
import { parsePath } from "../../shared/world/path.js";
import { toPlain } from "../../shared/world/plain.js";
import { inGameWorld } from "./diagnostics.js";
import type { Journal } from "./journal.js";
import type { Selector } from "./path-rules.js";
import type { Write } from "./restore.js";
import { keepSnapshot } from "./snapshots.js";
import type { TrackerTable } from "./tracker-table.js";
import type { Adapter, Tracker } from "./tracker.js";

/** State that DoOver cannot reach: a closure, `#private` fields, a WASM physics world. */
export interface Slice<Value = unknown> {
  /** Called every tick. It may return anything that a world may hold. */
  capture(): Value;
  /** Given what `capture` returned at the target tick. */
  restore(value: Value): void;
  /** Loads what `restore` needs, given a plain copy of its value. Return nothing when there is no wait. */
  prepare?(target: Value): Promise<unknown> | void;
  /** Paths or classes, as for `exclude`, whose native handles `restore` puts back. No warning names them. */
  covers?: readonly Selector[];
}

/** The slice of a helper in `doover/engines`, which also says how its library's objects are journaled. */
export interface LibrarySlice<Value = unknown> {
  capture(): Value;
  /** `value` is undefined at a tick before the helper was called. `writes` have just been applied. */
  restore(value: Value | undefined, writes: readonly Write[]): void;
  adapterFor?(object: object): Adapter | undefined;
  /** Whether it puts back what this object of the library's holds. */
  owns?(object: object): boolean;
}

const libraryKey = (name: string): string => `(${name})`;

const keysOf = (path: string): string[] => parsePath(path.replace(/^this\./, ""));

const copyOf = (cells: Uint8Array): Uint8Array =>
  Buffer.isBuffer(cells) ? Buffer.from(cells) : cells.slice();

/** The registered slices, and their latest values, which are journaled like the rest of the world. */
export class Slices {
  readonly values = new Map<string, unknown>();
  private readonly covered: (string[] | Exclude<Selector, string>)[] = [];
  private readonly slices = new Map<string, Slice>();
  /** By the name of the helper. Their values are kept under that name in brackets, apart from the game's. */
  readonly libraries = new Map<string, LibrarySlice>();

  add(name: string, slice: Slice): void {
    if (
      typeof name !== "string" ||
      typeof slice?.capture !== "function" ||
      typeof slice.restore !== "function"
    ) {
      throw new DoOverError(
        "bad_argument",
        "A slice needs a name, and { capture, restore } functions.",
      );
    }
    if (this.slices.has(name)) {
      throw new DoOverError(
        "bad_argument",
        `There is already a slice "${name}". Give this one another name.`,
      );
    }
    const { covers = [] } = slice;
    if (!Array.isArray(covers) || !covers.every((one) => /^(string|function)$/.test(typeof one))) {
      throw new DoOverError(
        "bad_argument",
        `The slice "${name}": \`covers\` takes a list of paths or classes, such as ["physics"].`,
      );
    }
    this.covered.push(...covers.map((one) => (typeof one === "string" ? keysOf(one) : one)));
    this.slices.set(name, slice);
  }

  /** Whether some slice puts back what this native handle holds. */
  covers(handle: Tracker): boolean {
    const holders: object[] = [];
    for (let at: Tracker | undefined = handle; at; at = at.parent)
      holders.push(at.object as object);
    // The handle or its wrapper, and nothing further up: a world also holds what its helper cannot restore.
    if (holders.slice(0, 2).some((object) => this.owns(object))) return true;
    const path = handle.path();
    return this.covered.some((one) =>
      typeof one === "function"
        ? holders.some((object) => object instanceof one)
        : one.length <= path.length &&
          one.every((key, i) => key === "*" || key === String(path[i])),
    );
  }

  /** Whether a library's helper rewinds this object, such as a component that a module defines. */
  owns(object: object): boolean {
    for (const library of this.libraries.values()) if (library.owns?.(object)) return true;
    return false;
  }

  adapterFor(object: object): Adapter | undefined {
    if (this.libraries.size === 0) return undefined;
    for (const library of this.libraries.values()) {
      const adapter = library.adapterFor?.(object);
      if (adapter) return adapter;
    }
    return undefined;
  }

  capture({ trackers }: Journal): void {
    if (this.slices.size + this.libraries.size === 0) return;
    for (const [name, library] of this.libraries) {
      try {
        this.values.set(libraryKey(name), library.capture());
      } catch (error) {
        throw asDoOverError(error, "capture_failed", `\`${name}\` failed to capture`);
      }
    }
    for (const [name, slice] of this.slices) {
      try {
        this.keep(name, slice.capture(), trackers);
      } catch (error) {
        throw asDoOverError(error, "capture_failed", `The slice "${name}" failed to capture`);
      }
    }
  }

  /** Hands each slice its value. After a failure, `lenient` gives the others theirs all the same. */
  restore(lenient = false, writes: readonly Write[] = []): void {
    // Libraries come first, so that a game's slice finds its bodies where they were.
    for (const [name, library] of this.libraries) {
      try {
        library.restore(this.values.get(libraryKey(name)), writes);
      } catch (error) {
        if (!lenient) throw asDoOverError(error, "restore_failed", `\`${name}\` failed to restore`);
      }
    }
    for (const [name, value] of this.values) {
      try {
        this.slices
          .get(name)
          ?.restore(types.isTypedArray(value) ? copyOf(value as Uint8Array) : value);
      } catch (error) {
        if (!lenient)
          throw asDoOverError(error, "restore_failed", `The slice "${name}" failed to restore`);
      }
    }
  }

  /** The wait before `world` can be restored, by slice. */
  prepare(world: World): Map<string, PromiseLike<unknown>> {
    const waits = new Map<string, PromiseLike<unknown>>();
    for (const [name, slice] of this.slices) {
      const recorded = slice.prepare && valueAt(world, ["slices", name]);
      const wait = recorded === undefined ? undefined : slice.prepare?.(toPlain(world, recorded));
      if (typeof wait?.then === "function") waits.set(name, wait);
    }
    return waits;
  }

  /** A slice that makes a new value each tick must not count as changing each tick. */
  private keep(name: string, value: unknown, registry: TrackerTable): void {
    const last = this.values.get(name);
    if (types.isTypedArray(value)) {
      this.values.set(name, keepSnapshot(last, value as Uint8Array));
    } else if (!this.values.has(name) || !sameCapture(last, value, registry)) {
      this.values.set(name, value);
    }
  }
}

/** Equal as data, in order too, with the same instances wherever a class or the world is involved. */
function sameCapture(last: unknown, value: unknown, registry: TrackerTable, depth = 0): boolean {
  if (Object.is(last, value)) return true;
  if (typeof last !== "object" || typeof value !== "object" || !last || !value || depth > 8)
    return false;
  const held = registry.find(last);
  if (registry.find(value) || (held && inGameWorld(held))) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  if (prototype !== Object.getPrototypeOf(last)) return false;
  if (types.isTypedArray(value) || types.isDate(value)) return isDeepStrictEqual(last, value);
  const entriesOf = (object: object): unknown[] =>
    Symbol.iterator in object ? [...(object as Iterable<unknown>)] : Object.entries(object).flat();
  const plain = [Object.prototype, Array.prototype, Map.prototype, Set.prototype].includes(
    prototype as object,
  );
  if (!plain) return false;
  const before = entriesOf(last);
  const after = entriesOf(value);
  return (
    before.length === after.length &&
    before.every((item, i) => sameCapture(item, after[i], registry, depth + 1))
  );
}
