import type { SegmentBuilder } from "../timeline/builder.js";
import { Ref, isKeyed, type NodeType, type Value, type WorldNode } from "../world/node.js";

export function sameValue(a: Value, b: Value): boolean {
  return a instanceof Ref ? b instanceof Ref && a.id === b.id : Object.is(a, b);
}

export function sameValues(a: readonly Value[], b: readonly Value[]): boolean {
  if (a === b || a.length !== b.length) return a === b;
  for (let i = 0; i < a.length; i++) if (!sameValue(a[i], b[i])) return false;
  return true;
}

/** A run of entries that `before` loses, and the run that `after` has in its place. */
type Edit = [from: number, removed: number, at: number, added: number];

/** One edit, between what the two lists have in common at each end. */
function trimmed(before: readonly Value[], after: readonly Value[], i = 0, j = 0): Edit {
  for (; i < before.length && j < after.length && sameValue(before[i], after[j]); i++) j++;
  let [removed, added] = [before.length - i, after.length - j];
  while (removed > 0 && added > 0 && sameValue(before[i + removed - 1], after[j + added - 1])) {
    removed--;
    added--;
  }
  return [i, removed, j, added];
}

/** Keys leave from anywhere and arrive at the end, so a map's edits are found one by one. */
function keyEdits(before: readonly Value[], after: readonly Value[]): Edit[] {
  if (after.some((key) => key instanceof Ref)) return [trimmed(before, after)];
  const kept = new Set(after);
  const edits: Edit[] = [];
  let [i, j] = [0, 0];
  while (i < before.length) {
    const from = i;
    while (i < before.length && before[i] !== after[j] && !kept.has(before[i])) i++;
    if (i > from) edits.push([from, i - from, j, 0]);
    else if (j < after.length && Object.is(before[i], after[j])) [i, j] = [i + 1, j + 1];
    else break;
  }
  const rest = trimmed(before, after, i, j);
  return rest[1] + rest[3] > 0 ? [...edits, rest] : edits;
}

/** Writes what differs between two versions of each node into segments. */
export class NodeDiffer {
  /** The open column of each cell, as `SegmentBuilder.number` gave it. */
  private readonly handles = new Map<number, number[]>();
  private readonly types = new Map<string, NodeType>();
  private readonly known = new WeakMap<NodeType, NodeType>();

  create(out: SegmentBuilder, id: number, node: WorldNode): void {
    this.handles.delete(id);
    out.create(id, { ...node, type: this.intern(node.type) });
  }

  remove(out: SegmentBuilder, id: number): void {
    this.handles.delete(id);
    out.remove(id);
  }

  change(out: SegmentBuilder, id: number, before: WorldNode, after: WorldNode): void {
    const { kind } = after.type;
    const resized = before.values.length !== after.values.length;
    const isRetyped =
      before.type !== after.type && this.intern(before.type) !== this.intern(after.type);
    if (isRetyped || (kind === "typed" && resized)) {
      return this.create(out, id, after);
    }
    const [old, now] = [before.values as Value[], after.values as Value[]];
    if (!resized && before.keys === after.keys) {
      const handles = this.handlesOf(id);
      for (let i = 0; i < now.length; i++)
        if (!sameValue(old[i], now[i])) this.cell(out, id, handles, i, old[i], now[i]);
      return;
    }
    let edits: Edit[] = [];
    if (!isKeyed(kind)) edits = resized ? [trimmed(old, now)] : [];
    else if (!sameValues(before.keys, after.keys)) edits = keyEdits(before.keys, after.keys);
    if (edits.length > 0) this.handles.delete(id);
    for (const [, removed, at, added] of edits) {
      out.splice(id, at, removed, after.keys.slice(at, at + added), now.slice(at, at + added));
    }
    const handles = this.handlesOf(id);
    let [i, j] = [0, 0];
    for (const [from, removed, , added] of [...edits, [old.length, 0, 0, 0]]) {
      for (; i < from; i++, j++)
        if (!sameValue(old[i], now[j])) this.cell(out, id, handles, j, old[i], now[j]);
      i += removed;
      j += added;
    }
  }

  private handlesOf(id: number): number[] {
    let handles = this.handles.get(id);
    if (!handles) this.handles.set(id, (handles = []));
    return handles;
  }

  private cell(
    out: SegmentBuilder,
    id: number,
    handles: number[],
    position: number,
    from: Value,
    to: Value,
  ): void {
    if (typeof from === "number" && typeof to === "number") {
      handles[position] = out.number(handles[position] ?? -1, id, position, from, to);
    } else {
      handles[position] = -1;
      out.set(id, position, to);
    }
  }

  /** Each decoded segment has its own objects for the same types. */
  private intern(type: NodeType): NodeType {
    let one = this.known.get(type);
    if (one) return one;
    const text = JSON.stringify(type);
    this.types.set(text, (one = this.types.get(text) ?? type));
    this.known.set(type, one);
    return one;
  }
}
