import { hasGetter } from "../graph/adapters/objects.js";
import type { ObjectModel } from "../graph/object-model.js";
import { nameByMethods } from "../graph/opaque.js";
import { collectionAdapter, instanceAdapter } from "./adapters.js";
import { collectionType, describeType, fieldsOf } from "./fields.js";
import type { Tree } from "./version.js";
import { treeOf, versionOf } from "./versions.js";

/** Colyseus's own classes, which are never recorded. Each is recognized by a set of its methods. */
const MACHINERY: Record<string, string[]> = {
  Room: ["broadcastPatch", "allowReconnection"],
  Client: ["enqueueRaw", "sendBytes"],
  Clock: ["tick", "setInterval", "duration"],
  StateView: ["isChangeTreeVisible"],
  Encoder: ["encodeAllView"],
  ChangeTree: ["forEachChild", "setRoot", "endEncode"],
  Rewind: ["lastSeenBy", "timelineMode"],
  RewindView: ["_retarget"],
  InputAccessor: ["consume", "drain", "peek", "take"],
  Presence: ["hincrbyex", "sinter"],
};

/** As the first releases of Schema 3 have them. */
const EARLY_MACHINERY = { StateView: ["add", "addParent", "remove"] };

/** Schema's classes, and Colyseus's. It imports neither package, so every recording can use it. */
export const schemaModel: ObjectModel = {
  adaptersFor(sample) {
    const version = versionOf(sample);
    if (!version) return undefined;
    if (!version.isInstance(version.treeOf(sample) as Tree))
      return { isCareful: () => false, make: (object) => collectionAdapter(version, object) };
    return {
      isCareful: (object) => hasGetter(object, version.ownKeysOf(object)),
      make: (object, careful) => instanceAdapter(version, object, careful),
    };
  },
  opaqueReason: (object) =>
    nameByMethods(object, MACHINERY) ?? nameByMethods(object, EARLY_MACHINERY),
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
