import { hasGetter } from "../graph/adapters/objects.js";
import type { ObjectModel } from "../graph/object-model.js";
import { nameByMethods } from "../graph/opaque.js";
import {
  describeType,
  isSchemaInstance,
  schemaAdapter,
  schemaCollectionAdapter,
} from "./v5/adapters.js";
import { collectionType, fieldsOf, treeOf } from "./v5/internals.js";

/** Colyseus's own classes, which are never recorded. Each is recognized by a set of its methods. */
const MACHINERY: Record<string, string[]> = {
  Room: ["broadcastPatch", "setMatchmaking"],
  Client: ["enqueueRaw", "sendBytes"],
  Clock: ["tick", "setInterval", "duration"],
  StateView: ["isChangeTreeVisible"],
  Encoder: ["encodeAllView"],
  ChangeTree: ["forEachLiveWithCtx"],
  Rewind: ["lastSeenBy", "timelineMode"],
  RewindView: ["_retarget"],
  InputAccessor: ["consume", "drain", "peek", "take"],
  Presence: ["hincrbyex", "sinter"],
};

/** Schema's classes, and Colyseus's. It imports neither package, so every recording can use it. */
export const schemaModel: ObjectModel = {
  adaptersFor(sample) {
    if (isSchemaInstance(sample))
      return { isCareful: (object) => hasGetter(object, Object.keys(object)), make: schemaAdapter };
    return treeOf(sample) && { isCareful: () => false, make: schemaCollectionAdapter };
  },
  opaqueReason: (object) => nameByMethods(object, MACHINERY),
  isSynced: (value) => treeOf(value)?.root !== undefined,
  declaredFields: (Class) =>
    fieldsOf(Class).map(({ name, type }) => ({
      name,
      type: describeType(type),
      holds: collectionType(type)?.[1] ?? type,
    })),
  instantiate(Class) {
    const { initialize, prototype } = Class as { initialize?: unknown; prototype: object };
    if (typeof initialize !== "function") return undefined;
    const instance = Object.create(prototype) as object;
    initialize(instance);
    return instance;
  },
};
