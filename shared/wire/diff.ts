/** The operations that take each client from what it has of one snapshot to what it may see of another. */
import { editsBetween } from "../splices.js";
import {
  OPERATION,
  zeroOf,
  type Audience,
  type Decoders,
  type WireNode,
  type WireSlot as Slot,
} from "./nodes.js";
import type { PatchWriter } from "./patch-writer.js";

/** What clients have been told, by id. */
type Snapshot = ReadonlyMap<number, WireNode>;
type Slots = readonly Slot[];

/** Writes an operation on one object, for some clients. */
type Write = (operation: number, index?: number, slot?: Slot) => void;

const identityOf = ({ child, value }: Slot): unknown => (child ? child.id : value);
const same = (a: Slot, b: Slot): boolean => Object.is(identityOf(a), identityOf(b));
const hasRepeats = (ids: unknown[]): boolean => new Set(ids).size < ids.length;
const withAnySlot = (node: WireNode): Audience =>
  node.slots.reduce((all, slot) => all | slot.audience, 0n);

/** Schema sends a joiner the empty children of a view's fields, but not a client that was already there. */
function mayLack(child: WireNode, from: Snapshot): Audience {
  const was = from.get(child.id);
  return was ? withAnySlot(child) & ~withAnySlot(was) : 0n;
}

/** Fields, and the entries of maps and sets, which all have lasting indexes. */
function writeIndexed(
  out: PatchWriter,
  decoders: Decoders,
  node: WireNode,
  before: Slots,
  from: Snapshot,
): void {
  const after = node.slots;
  const isAligned =
    before.length === after.length && before.every(({ index }, i) => index === after[i].index);
  const pair = (slots: Slots, others: Slots): readonly (Slot | undefined)[] => {
    if (isAligned || others.length === 0) return others;
    const byIndex = new Map(others.map((slot) => [slot.index, slot]));
    return slots.map(({ index }) => byIndex.get(index));
  };
  const [stays, stood] = [pair(before, after), pair(after, before)];
  before.forEach((slot, i) => {
    const { index, field, audience } = slot;
    const keeping = stays[i]?.audience ?? 0n;
    if (audience === keeping) return;
    const losing = audience & node.audience & ~keeping;
    // The native SDK's generated classes ignore the deletion of a number, and would keep the discarded one.
    const zero = field && !stays[i] ? zeroOf(field) : undefined;
    if (zero !== undefined && Number(slot.value) !== 0)
      out.write(losing, node, OPERATION.add, index, { ...slot, value: zero });
    out.write(losing, node, OPERATION.delete, index);
  });
  after.forEach((slot, i) => {
    const { index, field, child, audience } = slot;
    const was = stood[i];
    if (!was) return out.write(audience, node, OPERATION.add, index, slot);
    let had = was.audience;
    if (!same(was, slot) && child && !decoders.replacesChildren) {
      // A field is only overwritten, so that its listeners are not told of a moment with no child.
      if (!field) out.write(audience & had, node, OPERATION.delete, index);
      had = 0n;
    } else if (!same(was, slot)) {
      const replaces = child ? OPERATION.deleteAndAdd : field ? OPERATION.add : OPERATION.replace;
      out.write(audience & had, node, replaces, index, slot);
    } else if (field?.unreliable) {
      had = 0n; // It may never have arrived.
    } else if (field?.tag !== undefined && child) {
      had &= ~mayLack(child, from);
    }
    if (audience !== had) out.write(audience & ~had, node, OPERATION.add, index, slot);
  });
}

function writeValues(write: Write, before: Slots, after: Slots): void {
  after.forEach((slot, i) => {
    if (i >= before.length) write(OPERATION.add, i, slot);
    else if (!same(before[i], slot)) write(OPERATION.replace, i, slot);
  });
  for (let i = before.length - 1; i >= after.length; i--) write(OPERATION.delete, i);
}

/** For a decoder that numbers a set's entries itself, so that no index is sure to name the right one. */
function writeCountedSet(write: Write, before: Slots, after: Slots): void {
  const grows = before.every((slot, i) => slot.index === after[i]?.index && same(slot, after[i]));
  if (!grows) write(OPERATION.clear);
  for (const slot of after.slice(grows ? before.length : 0)) write(OPERATION.add, slot.index, slot);
}

/** Children that stay in order are not touched, so clients are told of no removal for them. */
function spliceChildren(out: PatchWriter, write: Write, before: Slots, after: Slots): void {
  const oldIds = before.map(identityOf);
  const newIds = after.map(identityOf);
  const edits = editsBetween(oldIds, newIds);
  if (edits.length === 0) return;
  if (hasRepeats(oldIds) || hasRepeats(newIds)) {
    write(OPERATION.clear);
    after.forEach((slot, i) => write(OPERATION.add, i, slot));
    return;
  }
  for (const { from, removed } of edits) {
    for (let i = from; i < from + removed; i++) write(OPERATION.deleteByRefId, oldIds[i] as number);
  }
  out.closeHoles();
  for (const { to, added } of edits) {
    for (let i = to; i < to + added; i++) write(OPERATION.add, i, after[i]);
  }
}

/**
 * For a decoder that cannot insert: new children are added at the end, and then moved as a sort moves
 * them. `byId` is for a view's array, which a client has in the order that it was given the items.
 */
function appendChildren(
  out: PatchWriter,
  write: Write,
  before: Slots,
  after: Slots,
  byId: boolean,
): void {
  const lacking = new Map<unknown, number>();
  const count = (id: unknown, by: number): number => {
    lacking.set(id, (lacking.get(id) ?? 0) + by);
    return lacking.get(id) as number;
  };
  for (const slot of after) count(identityOf(slot), 1);
  const order: unknown[] = [];
  before.map(identityOf).forEach((id, i) => {
    if (count(id, -1) >= 0) order.push(id);
    else if (byId) write(OPERATION.deleteByRefId, id as number);
    else write(OPERATION.delete, i);
  });
  out.closeHoles();
  for (const slot of after) {
    const id = identityOf(slot);
    if (count(id, -1) < 0) continue;
    if (byId) write(OPERATION.addByRefId, id as number, slot);
    else write(OPERATION.add, order.length, slot);
    order.push(id);
  }
  if (after.every((slot, i) => identityOf(slot) === order[i])) return;
  after.forEach((slot, i) => {
    if (byId || identityOf(slot) !== order[i]) write(OPERATION.replace, i, slot);
  });
}

/** Splits a list's audience into the groups that have the same slots of it, before and after. */
function groupsOf(node: WireNode, before: Slots): Audience[] {
  let groups = node.audience === 0n ? [] : [node.audience];
  const clients = node.audience.toString(2).replaceAll("0", "").length;
  for (const audience of new Set([...before, ...node.slots].map((slot) => slot.audience))) {
    if (groups.length === clients) break;
    groups = groups.flatMap((group) => [group & audience, group & ~audience]).filter(Boolean);
  }
  return groups;
}

/** Arrays and counted sets, where what one client is sent depends on all else that it has. */
function writeList(out: PatchWriter, decoders: Decoders, node: WireNode, old: Slots): void {
  const { slots } = node;
  const isAsItWas = (slot: Slot, i: number): boolean =>
    slot.audience === old[i].audience && slot.index === old[i].index && same(slot, old[i]);
  if (slots.length === old.length && slots.every(isAsItWas)) return;
  for (const group of groupsOf(node, old)) {
    const write: Write = (operation, index, slot) => out.write(group, node, operation, index, slot);
    const [before, after] = [old, slots].map((all) => all.filter((slot) => slot.audience & group));
    if (node.kind === "set") writeCountedSet(write, before, after);
    else if (typeof node.childType === "string") writeValues(write, before, after);
    else if (decoders.insertsItems) spliceChildren(out, write, before, after);
    else appendChildren(out, write, before, after, node.filtered);
  }
}

/** Schema can leave a client with an object that has gone out of its view, as that object then was. */
function clearStale(out: PatchWriter, decoders: Decoders, node: WireNode, was: WireNode): void {
  const returning = node.audience & ~was.audience;
  if (returning === 0n) return;
  if (node.kind !== "schema") return out.write(returning, node, OPERATION.clear);
  if (decoders.releasesById) return;
  for (const { index } of node.fields) {
    const sent = node.slots.find((slot) => slot.index === index)?.audience ?? 0n;
    out.write(returning & ~sent, node, OPERATION.delete, index);
  }
}

/**
 * Both snapshots must be of the same list of clients. Nobody is sent more than they may see of `to`,
 * in which each object comes after a parent that gives it to them. It may leave out what is unchanged.
 */
export function writeDiff(
  out: PatchWriter,
  decoders: Decoders,
  from: Snapshot,
  to: Snapshot,
): void {
  for (const node of to.values()) {
    if (node.audience === 0n) continue;
    const was = from.get(node.id);
    if (was && node.filtered) clearStale(out, decoders, node, was);
    const isList = node.kind === "array" || (node.kind === "set" && !decoders.keepsSetIndexes);
    if (isList) writeList(out, decoders, node, was?.slots ?? []);
    else writeIndexed(out, decoders, node, was?.slots ?? [], from);
  }
}
