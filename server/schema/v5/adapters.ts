import { DoOverError } from "../../../shared/errors.js";
import type { NodeType } from "../../../shared/world/node.js";
import {
  readMap,
  sameValues,
  scanList,
  scanMap,
  writeMap,
} from "../../graph/adapters/collections.js";
import { compiling } from "../../graph/adapters/compile.js";
import { readFields, scanFields, writeFields } from "../../graph/adapters/objects.js";
import { differs, type Adapter, type Scanner, type Tracker } from "../../graph/tracker.js";
import {
  $changes,
  $values,
  OPERATION,
  checkSchema,
  collectionOf,
  collectionType,
  fieldsOf,
  treeOf,
  type Collection,
  type DeclaredType,
  type FieldInfo,
  type SchemaInstance,
} from "./internals.js";

export function describeType(type: DeclaredType): string {
  if (typeof type === "string") return type;
  const collection = collectionType(type);
  if (collection) return `${collection[0]}:${describeType(collection[1])}`;
  return typeof type === "function" ? "ref" : "quantized";
}

function schemaType(schemaClass: { name: string }): NodeType {
  const fields = fieldsOf(schemaClass);
  const streams = fields.filter((field) => field.stream).map((field) => field.name);
  return {
    kind: "schema",
    name: schemaClass.name,
    fields: fields.map((field) => field.name),
    types: fields.map((field) => describeType(field.type)),
    ...(fields.some((field) => field.tag) && { tags: fields.map((field) => field.tag ?? 0) }),
    ...(streams.length > 0 && { streams }),
  };
}

export const holdsChild = (field: FieldInfo): boolean =>
  typeof field.type === "function" || collectionType(field.type) !== undefined;

/** Synced fields first, then the instance's own. `careful` is for an instance that has a getter. */
export function schemaAdapter(instance: object, careful: boolean): Adapter {
  checkSchema(instance);
  const type = schemaType(instance.constructor);
  const fields = fieldsOf(instance.constructor);
  const indexes = fields.map((field) => field.index);
  const { length } = fields;
  const loop = (tracker: Tracker, scanner: Scanner): boolean => {
    if (!scanFields(tracker, scanner, length)) return false;
    const synced = (tracker.object as SchemaInstance)[$values];
    for (let i = 0; i < length; i++) {
      const value = synced[indexes[i]];
      if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
    }
    return true;
  };
  return {
    type,
    scan: careful
      ? undefined
      : compiling(loop, { synced: { under: $values, indexes }, inheritsKeys: true }),
    read(object, keys, values) {
      const own = Object.keys(object);
      for (const { name, index } of fields) {
        if (own.length > 0 && own.includes(name)) throw shadowed(type.name, name);
        keys.push(name);
        values.push((object as SchemaInstance)[$values][index]);
      }
      readFields(object, own, keys, values);
    },
    write(object, keys, values) {
      const { [$values]: synced, [$changes]: tree } = object as SchemaInstance;
      fields.forEach((field, i) => {
        if (Object.is(synced[field.index], values[i])) return;
        // A change of children is sent by whoever relinks the state afterwards.
        if (!holdsChild(field)) {
          if (values[i] == null) tree.delete(field.index);
          else tree.change(field.index, OPERATION.add);
        }
        synced[field.index] = values[i];
      });
      const own: unknown[] = [];
      readFields(object, Object.keys(object), own, []);
      if (own.length + keys.length > length)
        writeFields(object, own, keys.slice(length), values.slice(length));
    },
  };
}

function shadowed(className: string, field: string): DoOverError {
  return new DoOverError(
    "unsupported",
    `${className}.${field} is synced but stored on the instance, where Schema does not see it change. ` +
      `Turn off useDefineForClassFields, or drop { manual: true }.`,
  );
}

/** Gives a map's keys, or a set's values, these indexes on the wire. */
export function renumber(collection: Collection, indexes: number[], next: number): void {
  const { journal, $items } = collection;
  if (journal) {
    journal.reset();
    [...$items.keys()].forEach((key, i) => journal.setIndex(indexes[i], key as string));
    journal.nextIndex = next;
    return;
  }
  const values = [...$items.values()];
  writeMap($items, indexes, values);
  if (collection._itemIndex) {
    writeMap(collection._itemIndex, values, indexes);
    collection.$nextPosition = next;
  } else {
    collection.deletedItems = {};
    collection.$refId = next;
  }
}

function writeEntries(object: object, keys: unknown[], values: unknown[]): void {
  const collection = collectionOf(object);
  const indexes = values.map((_, i) => i);
  writeMap(collection.$items, collection.journal ? keys : indexes, values);
  renumber(collection, indexes, values.length);
}

const memoOf = (tracker: Tracker): Collection =>
  (tracker.memo ??= collectionOf(tracker.object as object)) as Collection;

/** Collections are written behind Schema's back: its own tracking cannot express a restore. */
export function schemaCollectionAdapter(instance: object): Adapter {
  const collection = collectionOf(instance);
  // A bundler may rename the class, and its name is how a rebuild finds it again.
  const kind = (instance.constructor as { COLLECTION_KIND?: number }).COLLECTION_KIND ?? 0;
  const name = ["MapSchema", "ArraySchema", "SetSchema", "CollectionSchema", "StreamSchema"][
    kind - 1
  ];
  if (name === "ArraySchema") {
    return {
      type: { kind: "schemaArray", name },
      read: (object, _keys, values) =>
        collectionOf(object).items?.forEach((item) => values.push(item)),
      write(object, _keys, values) {
        Object.assign(collectionOf(object), {
          items: [...values],
          tmpItems: [...values],
          deletedIndexes: [],
        });
      },
      scan: (tracker, scanner) => scanList(tracker, scanner, memoOf(tracker).items as unknown[]),
    };
  }
  if (name === "MapSchema") {
    return {
      type: { kind: "schemaMap", name },
      read: (object, keys, values) => readMap(collectionOf(object).$items, keys, values),
      write: writeEntries,
      scan: (tracker, scanner) => scanMap(tracker, scanner, memoOf(tracker).$items),
    };
  }
  if (!name || !(collection.$items instanceof Map)) {
    const custom = instance.constructor.name;
    throw new DoOverError(
      "unsupported",
      `${custom} is a custom Schema type, which cannot be rewound.`,
    );
  }
  return {
    type: { kind: "schemaSet", name },
    read: (object, _keys, values) => readMap(collectionOf(object).$items, [], values),
    write: writeEntries,
    scan: (tracker) => sameValues(tracker, memoOf(tracker).$items),
  };
}

export function isSchemaInstance(object: object): boolean {
  return treeOf(object) !== undefined && Object.hasOwn(object, $values);
}
