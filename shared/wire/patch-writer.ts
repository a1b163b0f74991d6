import { OPERATION, type Audience, type WireField, type WireNode, type WireSlot } from "./nodes.js";

export type ValueEncoder = (bytes: Uint8Array, value: unknown, at: { offset: number }) => void;

/** An encoder for each primitive type, as the `encode` of `@colyseus/schema` has. */
export type Primitives = Record<string, ValueEncoder>;

/** How one state's values and classes are spelled. */
export interface Codec {
  readonly encode: Primitives;
  /** For a field that is not encoded by the name of its type. */
  encoderOf(node: WireNode, field: WireField): ValueEncoder | undefined;
  /** Names a child's class, if that is not the declared one. */
  writeClass(bytes: Uint8Array, declared: unknown, child: WireNode, at: { offset: number }): void;
}

/** Some bytes that the same clients are sent. */
interface Run {
  start: number;
  end: number;
  audience: Audience;
}

/** The places of an audience's clients, among the first `count`. */
function clientsIn(audience: Audience, count: number): number[] {
  const clients: number[] = [];
  for (let first = 0; first < count; first += 32) {
    const word = Number(BigInt.asIntN(32, audience >> BigInt(first)));
    for (let left = word; left !== 0; left &= left - 1) {
      const client = first + 31 - Math.clz32(left & -left);
      if (client < count) clients.push(client);
    }
  }
  return clients;
}

/** Writes operations in Schema's wire format, each once, however many clients are sent it. */
export class PatchWriter {
  private bytes = new Uint8Array(1024);
  private readonly at = { offset: 0 };
  private readonly runs: Run[] = [];
  private current: WireNode | undefined;
  /** Whose decoders have been pointed at `current`. */
  private pointed: Audience = 0n;

  constructor(private readonly codec: Codec) {}

  /** A decoder closes the holes in an array when it is next pointed at an object. */
  closeHoles(): void {
    this.current = undefined;
  }

  /** `slot` is given for the operations that carry a value. */
  write(
    audience: Audience,
    node: WireNode,
    operation: number,
    index?: number,
    slot?: WireSlot,
  ): void {
    if (audience === 0n) return;
    const text =
      (slot?.key?.length ?? 0) + (typeof slot?.value === "string" ? slot.value.length : 0);
    this.reserve(64 + text * 4);
    const { bytes, at } = this;
    const { encode } = this.codec;
    if (this.current !== node || audience !== this.pointed) this.point(audience, node);
    bytes[at.offset++] = node.kind === "schema" ? operation | (index as number) : operation;
    if (node.kind !== "schema" && index !== undefined) encode.number(bytes, index, at);
    if (slot) this.writeValue(node, operation, slot);
    this.endRun(audience);
  }

  /** The patch of each of `count` clients, after a first byte of `code`. Nothing for one that needs none. */
  finish(count: number, code: number): (Uint8Array | undefined)[] {
    const { bytes, runs } = this;
    const known = new Map<Audience, number[]>();
    const lengths = new Int32Array(count);
    const clientsOfRuns = runs.map(({ start, end, audience }) => {
      let clients = known.get(audience);
      if (!clients) known.set(audience, (clients = clientsIn(audience, count)));
      for (let i = 0; i < clients.length; i++) lengths[clients[i]] += end - start;
      return clients;
    });
    const patches = Array.from(lengths, (length) => new Uint8Array(length + 1).fill(code, 0, 1));
    const written = lengths.fill(1);
    runs.forEach(({ start, end }, run) => {
      // Most runs are a few bytes, for which a subarray costs more than the copying.
      const long = end - start < 64 ? undefined : bytes.subarray(start, end);
      for (const client of clientsOfRuns[run]) {
        const patch = patches[client];
        if (long) patch.set(long, written[client]);
        else for (let i = start, at = written[client]; i < end; i++) patch[at++] = bytes[i];
        written[client] += end - start;
      }
    });
    return patches.map((patch) => (patch.length > 1 ? patch : undefined));
  }

  private point(audience: Audience, node: WireNode): void {
    if (this.current !== node) this.pointed = 0n;
    const others = audience & ~this.pointed;
    this.current = node;
    if (others === 0n) return;
    this.pointed |= others;
    this.bytes[this.at.offset++] = OPERATION.switchTo;
    this.codec.encode.number(this.bytes, node.id, this.at);
    this.endRun(others);
  }

  private writeValue(
    node: WireNode,
    operation: number,
    { key, field, child, value }: WireSlot,
  ): void {
    const { bytes, at } = this;
    const { encode } = this.codec;
    const isAdded = operation !== OPERATION.replace;
    if (key !== undefined && isAdded) encode.string(bytes, key, at);
    const type = field?.type ?? node.childType;
    if (!child) {
      const own = field && this.codec.encoderOf(node, field);
      return (own ?? encode[type as string])(bytes, value, at);
    }
    encode.number(bytes, child.id, at);
    if (child.kind === "schema" && isAdded) this.codec.writeClass(bytes, type, child, at);
  }

  private endRun(audience: Audience): void {
    const last = this.runs.at(-1);
    if (last?.audience === audience) last.end = this.at.offset;
    else this.runs.push({ start: last?.end ?? 0, end: this.at.offset, audience });
  }

  private reserve(length: number): void {
    if (this.at.offset + length <= this.bytes.length) return;
    const grown = new Uint8Array((this.at.offset + length) * 2);
    grown.set(this.bytes);
    this.bytes = grown;
  }
}
