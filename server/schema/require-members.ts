import { DoOverError } from "../../shared/errors.js";

const SUPPORTED =
  "Colyseus 0.16 with @colyseus/schema 3, 0.17 with @colyseus/schema 4, " +
  "and 0.18.17 or a later 0.18 with @colyseus/schema 5.0.34 or a later 5.0";

export const unsupported = (problem: string): DoOverError =>
  new DoOverError("unsupported", `${problem}. DoOver supports ${SUPPORTED}.`);

type RequiredKeys<T> = { [K in keyof T]-?: object extends Pick<T, K> ? never : K }[keyof T];

/** Names every member that `T` does not mark as optional. The compiler refuses a table that omits one. */
export type Members<T> = Record<RequiredKeys<T>, true>;

/** Throws unless an object has the private members that DoOver is about to use. */
export function requireMembers(
  what: string,
  object: object | undefined,
  members: string[] | Record<PropertyKey, true>,
): void {
  const names = Array.isArray(members) ? members : Reflect.ownKeys(members);
  const missing = names.filter((name) => object === undefined || !(name in object));
  if (missing.length > 0)
    throw unsupported(`This Colyseus has no ${what}.${missing.map(String).join(", ")}`);
}
