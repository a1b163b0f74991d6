import { Protocol } from "@colyseus/core";
import { encode } from "@colyseus/schema";
import { $changes, OPERATION, type Encoder, type FieldEncoder } from "./internals.js";
import { editsBetween } from "../../graph/splices.js";
import { seenBy, type Slot, type Snapshot, type WireNode } from "./snapshot.js";

const identityOf = ({ child, value }: Slot): unknown => (child ? child.id : value);
const same = (a: Slot, b: Slot): boolean => Object.is(identityOf(a), identityOf(b));
const hasRepeats = (ids: unknown[]): boolean => new Set(ids).size < ids.length;

/** Writes operations in Schema's wire format. */
class PatchWriter {
  private bytes = new Uint8Array(1024);
  private readonly at = { offset: 1 };
  private current: WireNode | undefined;

  constructor(private readonly encoder: Encoder) {
    this.bytes[0] = Protocol.ROOM_STATE_PATCH;
  }

  finish(): Uint8Array | undefined {
    return this.at.offset > 1 ? this.bytes.subarray(0, this.at.offset) : undefined;
  }

  /** A decoder closes the holes in an array when it is next pointed at an object. */
  closeHoles(): void {
    this.current = undefined;
  }

  /** `slot` is given for the operations that carry a value. */
  write(node: WireNode, operation: number, index?: number, slot?: Slot): void {
    const text =
      (slot?.key?.length ?? 0) + (typeof slot?.value === "string" ? slot.value.length : 0);
    this.reserve(64 + text * 4);
    const { bytes, at } = this;
    if (this.current !== node) {
      this.current = node;
      bytes[at.offset++] = OPERATION.switchTo;
      encode.number(bytes, node.id, at);
    }
    bytes[at.offset++] = node.kind === "schema" ? operation | (index as number) : operation;
    if (node.kind !== "schema" && index !== undefined) encode.number(bytes, index, at);
    if (!slot) return;
    if (slot.key !== undefined && operation !== OPERATION.replace)
      encode.string(bytes, slot.key, at);
    const type = slot.field?.type ?? node.childType;
    if (slot.child) {
      encode.number(bytes, slot.child.id, at);
      if (slot.child.kind === "schema")
        this.encoder.tryEncodeTypeId(bytes, type, slot.child.ref.constructor, at);
    } else {
      const own = slot.field && node.ref[$changes].encDescriptor.encoders[slot.index];
      (own ?? (Reflect.get(encode, type as string) as FieldEncoder))(bytes, slot.value, at);
    }
  }

  private reserve(length: number): void {
    if (this.at.offset + length <= this.bytes.length) return;
    const grown = new Uint8Array((this.at.offset + length) * 2);
    grown.set(this.bytes);
    this.bytes = grown;
  }
}

/** Fields, and the entries of maps and sets, which all have lasting indexes. */
function writeIndexed(
  out: PatchWriter,
  node: WireNode,
  before: Slot[],
  after: Slot[],
  mayLack: (child: WireNode) => boolean,
): void {
  const old = new Map(before.map((slot) => [slot.index, slot]));
  const staying = new Set(after.map((slot) => slot.index));
  for (const { index } of before) if (!staying.has(index)) out.write(node, OPERATION.delete, index);
  for (const slot of after) {
    const was = old.get(slot.index);
    if (was && same(was, slot)) {
      // An unreliable field may never have arrived.
      const unsure =
        slot.field?.unreliable || (slot.field?.tag && slot.child && mayLack(slot.child));
      if (unsure) out.write(node, OPERATION.add, slot.index, slot);
      continue;
    }
    const replaces = slot.child
      ? OPERATION.deleteAndAdd
      : node.kind === "schema"
        ? OPERATION.add
        : OPERATION.replace;
    out.write(node, was ? replaces : OPERATION.add, slot.index, slot);
  }
}

function writeValues(out: PatchWriter, node: WireNode, before: Slot[], after: Slot[]): void {
  after.forEach((slot, i) => {
    if (i >= before.length) out.write(node, OPERATION.add, i, slot);
    else if (!same(before[i], slot)) out.write(node, OPERATION.replace, i, slot);
  });
  for (let i = before.length - 1; i >= after.length; i--) out.write(node, OPERATION.delete, i);
}

/** Children that stay in order are not touched, so clients are told of no removal for them. */
function writeChildren(out: PatchWriter, node: WireNode, before: Slot[], after: Slot[]): void {
  const oldIds = before.map(identityOf);
  const newIds = after.map(identityOf);
  const edits = editsBetween(oldIds, newIds);
  if (edits.length === 0) return;
  if (hasRepeats(oldIds) || hasRepeats(newIds)) {
    out.write(node, OPERATION.clear);
    after.forEach((slot, i) => out.write(node, OPERATION.add, i, slot));
    return;
  }
  for (const { from, removed } of edits) {
    for (let i = from; i < from + removed; i++)
      out.write(node, OPERATION.deleteByRefId, oldIds[i] as number);
  }
  out.closeHoles();
  for (const { to, added } of edits) {
    for (let i = to; i < to + added; i++) out.write(node, OPERATION.add, i, after[i]);
  }
}

/** One side of a patch: the state, and the id of the view through which a client has it. */
export interface Sight {
  snapshot: Snapshot;
  viewId: number;
}

/** The one patch that takes a client from one state to another, holding only what it may see of the second. */
export function patchBetween(encoder: Encoder, from: Sight, to: Sight): Uint8Array | undefined {
  const out = new PatchWriter(encoder);
  const had = seenBy(from.snapshot, from.viewId);
  const has = seenBy(to.snapshot, to.viewId);
  // Schema sends a joiner the empty children of a view's fields, but not a client that was already there.
  const mayLack = ({ id }: WireNode): boolean =>
    had.get(id)?.length === 0 && has.get(id)?.length !== 0;
  for (const [id, after] of has) {
    const node = to.snapshot.get(id) as WireNode;
    const before = had.get(id) ?? [];
    // Schema can leave a client with a collection that has gone out of its view.
    if (node.filtered && node.kind !== "schema" && !had.has(id) && from.snapshot.has(id)) {
      out.write(node, OPERATION.clear);
    }
    if (node.kind !== "array") writeIndexed(out, node, before, after, mayLack);
    else if (typeof node.childType === "string") writeValues(out, node, before, after);
    else writeChildren(out, node, before, after);
  }
  return out.finish();
}
