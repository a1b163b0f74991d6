import { bytesOf } from "../../shared/bytes.js";
import type { TypedArray, Value, WorldNode } from "../../shared/world/node.js";
import type { Nodes } from "../../shared/world/mismatch.js";
import type { Journal } from "./journal.js";
import { REDACTED_VALUE } from "./linker.js";
import { Tracker } from "./tracker.js";

const unboxed = (value: Value): Value =>
  value instanceof Tracker && value.adapter === REDACTED_VALUE ? (value.object as Value) : value;

function nodeOf(tracker: Tracker): WorldNode {
  const node = tracker.node();
  if (!tracker.links?.some((link) => link?.adapter === REDACTED_VALUE)) return node;
  return { type: node.type, keys: node.keys, values: (node.values as Value[]).map(unboxed) };
}

/** A journal's world as of its last scan, with nothing redacted. It changes with the next scan. */
export function liveWorld({ trackers }: Journal): Nodes {
  return {
    get(id) {
      const tracker = trackers.withId(id);
      return tracker && nodeOf(tracker);
    },
  };
}

/** A copy of it that stays as it is. A typed array that is as it was in `earlier` is not copied again. */
export function snapshotOf(journal: Journal, earlier?: Nodes): Map<number, WorldNode> {
  const nodes = new Map<number, WorldNode>();
  for (const tracker of journal.trackers.live) {
    const { type, keys, values } = nodeOf(tracker);
    const old = type.kind === "typed" ? earlier?.get(tracker.id) : undefined;
    const isSame =
      old && Buffer.compare(bytesOf(old.values as TypedArray), bytesOf(values as TypedArray)) === 0;
    const copy = (): WorldNode["values"] =>
      type.kind === "typed" ? Uint8Array.prototype.slice.call(values) : values;
    nodes.set(tracker.id, isSame ? old : { type, keys: [...keys], values: copy() });
  }
  return nodes;
}
