/** What a Schema class declares. Every supported version keeps that in the same way. */

export type SchemaClass = new () => object;
/** A Schema class, or a primitive's name, or a collection's or a quantized field's description. */
export type DeclaredType = string | SchemaClass | Record<string, unknown>;

/** The tag of a field that is marked `view()`. */
export const DEFAULT_VIEW_TAG = -1;

export interface FieldInfo {
  name: string;
  index: number;
  type: DeclaredType;
  tag?: number;
  deprecated?: boolean;
  unreliable?: boolean;
  fullStateOnly?: boolean;
  stream?: boolean;
}

export function metadataOf(schemaClass: object): Record<string, unknown> | undefined {
  const key = (Symbol as { metadata?: symbol }).metadata ?? Symbol.for("Symbol.metadata");
  return (schemaClass as Record<symbol, Record<string, unknown> | undefined>)[key];
}

/** The fields of a Schema class by their index, so with the inherited and the deprecated. */
export function declaredFieldsOf(schemaClass: object): FieldInfo[] {
  const metadata = metadataOf(schemaClass);
  const length = Number(metadata?.["~__numFields"] ?? metadata?.$__numFields ?? -1) + 1;
  return Array.from({ length }, (_, i) => metadata?.[i] as FieldInfo).filter(Boolean);
}

const fieldCache = new WeakMap<object, FieldInfo[]>();

/** The synced fields of a Schema class, inherited ones first, without the deprecated. */
export function fieldsOf(schemaClass: object): FieldInfo[] {
  let fields = fieldCache.get(schemaClass);
  if (!fields) {
    fields = declaredFieldsOf(schemaClass).filter((field) => !field.deprecated);
    fieldCache.set(schemaClass, fields);
  }
  return fields;
}

/** The name of a collection's kind and its children's type, or nothing for other declared types. */
export function collectionType(type: DeclaredType): [string, DeclaredType] | undefined {
  if (typeof type !== "object" || "quantized" in type) return undefined;
  return Object.entries(type)[0] as [string, DeclaredType];
}

export const holdsChild = ({ type }: FieldInfo): boolean =>
  typeof type === "function" || (typeof type === "object" && !("quantized" in type));

/** A type as a tape spells it. */
export function describeType(type: DeclaredType): string {
  if (typeof type === "string") return type;
  const collection = collectionType(type);
  if (collection) return `${collection[0]}:${describeType(collection[1])}`;
  return typeof type === "function" ? "ref" : "quantized";
}
