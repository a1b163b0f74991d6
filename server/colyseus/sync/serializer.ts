/** The private members of `SchemaSerializer` that DoOver relies on, in every supported Colyseus. */
import * as library from "@colyseus/schema";
import { DoOverError } from "../../../shared/errors.js";
import { requireMembers, type Members } from "../../schema/require-members.js";
import type { Encoder } from "../../schema/version.js";
import { checkSchema, treeOf } from "../../schema/versions.js";
import type { View } from "../../schema/views.js";

export interface Serializer {
  id: string;
  encoder?: Encoder;
  needFullEncode: boolean;
  reset(state: unknown): void;
  applyPatches(clients: unknown, state: unknown, timing?: { sNow: number }): boolean;
}

const SERIALIZER: Members<Serializer> = {
  id: true,
  needFullEncode: true,
  reset: true,
  applyPatches: true,
};

export const serializerOf = (room: object): Serializer =>
  (room as { _serializer: Serializer })._serializer;

/** Throws unless the room's state, if it is a Schema, can be rewound and sent. */
export function checkSerializer(room: { state?: unknown }): void {
  requireMembers("Room", room, ["_serializer", "setSerializer", "broadcastPatch"]);
  const serializer = serializerOf(room);
  if (serializer.id !== "schema") {
    if (!treeOf(room.state)) return;
    throw new DoOverError(
      "unsupported",
      "This room has a serializer of its own. DoOver needs SchemaSerializer.",
    );
  }
  checkSchema(room.state as object, serializer.encoder, () => ({
    collections: collectionClasses().map((Collection) => new Collection()),
    view: newView(room, false),
  }));
  requireMembers("SchemaSerializer", serializer, SERIALIZER);
}

const collectionClasses = (): (new () => object)[] =>
  Object.entries(library)
    .filter(([name]) => /^(Map|Array|Set|Collection|Stream)Schema$/.test(name))
    .map(([, Collection]) => Collection as new () => object);

/** The Schema classes that the room's state can hold, and the collections. */
export function schemaClassesOf(room: { state?: unknown }): object[] {
  const schemas = serializerOf(room).encoder?.root.types.schemas.keys() ?? [];
  return [...schemas, ...collectionClasses()];
}

export function newView(_room: object, iterable: boolean): View {
  return new library.StateView(iterable);
}
