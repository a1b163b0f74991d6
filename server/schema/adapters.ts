import { DoOverError } from "../../shared/errors.js";
import { HOLE, type NodeType } from "../../shared/world/node.js";
import { readMap, sameValues, scanList, scanMap, writeMap } from "../graph/adapters/collections.js";
import { readFields, writeFields } from "../graph/adapters/objects.js";
import type { Adapter, Tracker } from "../graph/tracker.js";
import { describeType, fieldsOf, holdsChild } from "./fields.js";
import { OPERATION, type Contents, type SchemaVersion, type Tree } from "./version.js";

function schemaType(version: SchemaVersion, schemaClass: { name: string }): NodeType {
  const fields = fieldsOf(schemaClass);
  const tags = fields.map(({ tag }) => (tag === undefined ? 0 : version.maskOf(schemaClass, tag)));
  const streams = fields.filter((field) => field.stream).map((field) => field.name);
  return {
    kind: "schema",
    name: schemaClass.name,
    fields: fields.map((field) => field.name),
    types: fields.map((field) => describeType(field.type)),
    ...(tags.some(Boolean) && { tags }),
    ...(streams.length > 0 && { streams }),
  };
}

/** Synced fields first, then the instance's own. `careful` is for an instance that has a getter. */
export function instanceAdapter(
  version: SchemaVersion,
  instance: object,
  careful: boolean,
): Adapter {
  version.check(instance);
  const type = schemaType(version, instance.constructor);
  const fields = fieldsOf(instance.constructor);
  const { length } = fields;
  return {
    type,
    scan: careful ? undefined : version.scanOf(fields),
    read(object, keys, values) {
      const own = version.ownKeysOf(object);
      for (const field of fields) {
        if (own.length > 0 && own.includes(field.name)) throw shadowed(type.name, field.name);
        keys.push(field.name);
        values.push(version.get(object, field));
      }
      readFields(object, own, keys, values);
    },
    write(object, keys, values) {
      const tree = version.treeOf(object) as Tree;
      fields.forEach((field, i) => {
        if (Object.is(version.get(object, field), values[i])) return;
        // What is not tracked here is sent by whoever relinks the state afterwards.
        if (!holdsChild(field)) {
          if (values[i] != null) tree.change(field.index, OPERATION.add);
          else if (version.tracksUnset) tree.delete(field.index);
        }
        version.set(object, field, values[i]);
      });
      const own: unknown[] = [];
      readFields(object, version.ownKeysOf(object), own, []);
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

/** Collections are written behind Schema's back: its own tracking cannot express a restore. */
export function collectionAdapter(version: SchemaVersion, sample: object): Adapter {
  const name = version.nameOf(sample);
  if (!name) {
    throw new DoOverError(
      "unsupported",
      `${sample.constructor.name} is a custom Schema type, which cannot be rewound.`,
    );
  }
  version.check(sample);
  const contentsOf = (tracker: Tracker): Contents =>
    (tracker.memo ??= version.contentsOf(tracker.object as object)) as Contents;
  if (name === "ArraySchema") {
    return {
      type: { kind: "schemaArray", name },
      // A game may use an array as a sparse grid. Its clients get it closed up, but the server does not.
      read(object, _keys, values) {
        const { items } = version.contentsOf(object);
        for (let i = 0; i < items.length; i++) values.push(i in items ? items[i] : HOLE);
      },
      write(object, _keys, values) {
        const items: unknown[] = [];
        values.forEach((value, i) => value === HOLE || (items[i] = value));
        items.length = values.length;
        version.setItems(object, items);
      },
      scan: (tracker, scanner) => scanList(tracker, scanner, contentsOf(tracker).items),
    };
  }
  const write: Adapter["write"] = (object, keys, values) => {
    const indexes = values.map((_, i) => i);
    writeMap(version.contentsOf(object).$items, name === "MapSchema" ? keys : indexes, values);
    version.renumber(object, indexes, values.length);
  };
  if (name === "MapSchema") {
    return {
      type: { kind: "schemaMap", name },
      read: (object, keys, values) => readMap(version.contentsOf(object).$items, keys, values),
      write,
      scan: (tracker, scanner) => scanMap(tracker, scanner, contentsOf(tracker).$items),
    };
  }
  return {
    type: { kind: "schemaSet", name },
    read: (object, _keys, values) => readMap(version.contentsOf(object).$items, [], values),
    write,
    scan: (tracker) => sameValues(tracker, contentsOf(tracker).$items),
  };
}
