import { requireMembers, unsupported, type Members } from "./require-members.js";
import { schema3For } from "./v3/adapter.js";
import { schema5 } from "./v5/adapter.js";
import type { Encoder, SchemaVersion, Tree } from "./version.js";

/** The adapter for a Schema instance or collection, told by its shape. Nothing for any other value. */
export function versionOf(value: unknown): SchemaVersion | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  return schema5.treeOf(value) ? schema5 : schema3For(value);
}

export const treeOf = (value: unknown): Tree | undefined => versionOf(value)?.treeOf(value);

const ENCODER: Members<Encoder> = {
  root: true,
  state: true,
  encode: true,
  discardChanges: true,
  tryEncodeTypeId: true,
};

/** What is needed of the game's copy of `@colyseus/schema` to check it. */
export interface Samples {
  collections: object[];
  view: object;
}

/** Throws unless a room's state is of a supported Schema, with every private member that is used. */
export function checkSchema(
  state: object,
  encoder: object | undefined,
  samples: () => Samples,
): void {
  const version = versionOf(state);
  if (!version) throw unsupported("This room's state is of an older or unknown @colyseus/schema");
  requireMembers("Encoder", encoder, ENCODER);
  version.check(state);
  const { collections, view } = samples();
  for (const collection of collections) version.check(collection);
  version.checkView(view);
}
