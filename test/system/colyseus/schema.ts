// What the test rooms import as `@colyseus/schema` on Schema 3 and 4: Schema 5's way to declare a class,
// on top of `defineTypes`.
import * as real from "@colyseus/schema";

export * from "@colyseus/schema";

const { Schema, ArraySchema, MapSchema, SetSchema, CollectionSchema, defineTypes, view } =
  real as any;
const COLLECTIONS = {
  array: ArraySchema,
  map: MapSchema,
  set: SetSchema,
  collection: CollectionSchema,
};

class Field {
  tag?: number;
  synced = true;
  constructor(
    readonly type: unknown,
    public make?: () => unknown,
  ) {}
  default(value: unknown) {
    this.make = typeof value === "function" ? (value as () => unknown) : () => value;
    return this;
  }
  view(tag = -1) {
    this.tag = tag;
    return this;
  }
  optional() {
    this.make = undefined;
    return this;
  }
  noSync() {
    this.synced = false;
    return this;
  }
}

export const t: any = new Proxy(
  {},
  {
    get: (_, name: string) => (child: any) => {
      if (name === "ref") return new Field(child, () => new child());
      const Collection = COLLECTIONS[name];
      return Collection ? new Field({ [name]: child }, () => new Collection()) : new Field(name);
    },
  },
);

export function schema(declared: Record<string, any>, name = "_", Base = Schema) {
  const fields = Object.entries(declared).map(([key, field]): [string, Field] => [
    key,
    field instanceof Field ? field : t.ref(field),
  ]);
  const Class = class extends Base {
    static extend(more: Record<string, any>, named?: string) {
      return schema(more, named, this);
    }
    constructor(values = {}) {
      super();
      for (const [key, { make }] of fields) if (make) this[key] = make();
      Object.assign(this, values);
    }
  };
  Object.defineProperty(Class, "name", { value: name });
  defineTypes(
    Class,
    Object.fromEntries(
      fields.filter(([, field]) => field.synced).map(([key, field]) => [key, field.type]),
    ),
  );
  for (const [key, { tag }] of fields) if (tag !== undefined) view(tag)(Class.prototype, key);
  return Class;
}

/** Schema 3 has only the proxy. */
export const Callbacks = (real as any).Callbacks ?? {
  get(room: any) {
    const proxy = (real as any).getDecoderStateCallbacks(room.serializer.decoder);
    const on =
      (call: (owner: any, ...rest: any[]) => unknown) =>
      (...args: any[]) =>
        typeof args[0] === "string"
          ? call(proxy(room.state), ...args)
          : call(proxy(args[0]), ...args.slice(1));
    return {
      listen: on((owner, ...rest) => owner.listen(...rest)),
      onAdd: on((owner, key, ...rest) => owner[key].onAdd(...rest)),
      onRemove: on((owner, key, ...rest) => owner[key].onRemove(...rest)),
      onChange: on((owner, key, ...rest) =>
        typeof key === "string" ? owner[key].onChange(...rest) : owner.onChange(key),
      ),
    };
  },
};
