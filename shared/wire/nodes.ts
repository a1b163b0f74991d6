/** A Schema state as its wire format addresses it, whether it is live or comes from a tape. */

export const OPERATION = {
  replace: 0,
  clear: 10,
  deleteByRefId: 33,
  delete: 64,
  add: 128,
  addByRefId: 129,
  deleteAndAdd: 192,
  switchTo: 255,
} as const;

/** What differs between the decoders of Schema's versions. */
export interface Decoders {
  /** Whether they can add an item in the middle of an array. */
  readonly insertsItems: boolean;
  /** Whether they keep the index that a set's entry is sent with. Older ones count their own. */
  readonly keepsSetIndexes: boolean;
  /** Whether they drop an object that is deleted by its id. */
  readonly releasesById: boolean;
  /** Whether they are sure to release a child only once when `deleteAndAdd` replaces it. */
  readonly replacesChildren: boolean;
}

/** Some clients: a bit for each, by its place in the list that a snapshot is taken for. */
export type Audience = bigint;

export interface WireField {
  readonly index: number;
  /** A primitive's name, or else a description of a class, a collection or a quantized number. */
  readonly type: unknown;
  readonly tag?: number;
  readonly unreliable?: boolean;
}

/** One field, or one entry of a collection. */
export interface WireSlot {
  readonly index: number;
  readonly key: string | undefined;
  readonly field: WireField | undefined;
  readonly value: unknown;
  readonly child: WireNode | undefined;
  /** Who has it. */
  readonly audience: Audience;
}

/** One Schema object as clients know it. */
export interface WireNode {
  readonly id: number;
  readonly kind: "schema" | "array" | "map" | "set";
  /** All that its class declares. A collection has none. */
  readonly fields: readonly WireField[];
  readonly childType: unknown;
  /** By rising index, unless it is a map. */
  readonly slots: readonly WireSlot[];
  /** Only views are sent it. */
  readonly filtered: boolean;
  /** Who has it. */
  readonly audience: Audience;
}

/** The value that a generated class starts a number or a boolean with. Nothing for other types. */
export function zeroOf({ type }: WireField): number | bigint | undefined {
  if (typeof type !== "string")
    return typeof type === "object" && type && "quantized" in type ? 0 : undefined;
  if (/^bigu?int64$/.test(type)) return 0n;
  return /^(number|boolean|u?int\d+|float\d+)$/.test(type) ? 0 : undefined;
}
