/** The private members of `SchemaSerializer` that DoOver relies on, in every supported Colyseus. */
import * as imported from "@colyseus/schema";
import { createRequire } from "node:module";
import { DoOverError } from "../../../shared/errors.js";
import { requireMembers } from "../../schema/require-members.js";
import { checkSchema, treeOf, type Encoder } from "../../schema/v5/internals.js";
import type { View } from "../../schema/views.js";

export interface Serializer {
  encoder?: Encoder;
  needFullEncode: boolean;
  reset(state: unknown): void;
  applyPatches(clients: unknown, state: unknown, timing?: { sNow: number }): boolean;
}

export const serializerOf = (room: object): Serializer =>
  (room as { _serializer: Serializer })._serializer;

/** Throws unless the room's state, if it is a Schema, can be rewound and sent. */
export function checkSerializer(room: { state?: unknown }): void {
  requireMembers("Room", room, ["_serializer", "setSerializer", "broadcastPatch"]);
  if (!treeOf(room.state)) return;
  checkSchema(room.state as object);
  const serializer = serializerOf(room);
  if (!serializer.encoder) {
    throw new DoOverError(
      "unsupported",
      "This room has a serializer of its own. DoOver needs SchemaSerializer.",
    );
  }
  requireMembers("SchemaSerializer", serializer, ["needFullEncode", "reset", "applyPatches"]);
}

/** The package has an ES module and a CommonJS build, and a game's classes belong to one of them. */
export function libraryOf(room: { state?: unknown }): typeof imported {
  if (!serializerOf(room).encoder || room.state instanceof imported.Schema) return imported;
  return createRequire(import.meta.url)("@colyseus/schema") as typeof imported;
}

/** The Schema classes that the room's state can hold, and the collections. */
export function schemaClassesOf(room: { state?: unknown }): object[] {
  const collections = Object.entries(libraryOf(room))
    .filter(([name]) => /^(Map|Array|Set|Collection|Stream)Schema$/.test(name))
    .map(([, collection]) => collection as object);
  return [...(serializerOf(room).encoder?.root.types.schemas.keys() ?? []), ...collections];
}

export function newView(room: { state?: unknown }, iterable: boolean): View {
  return new (libraryOf(room).StateView)(iterable);
}
