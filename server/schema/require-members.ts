import { DoOverError } from "../../shared/errors.js";

const SUPPORTED =
  "@colyseus/core 0.18.17 and later 0.18, with @colyseus/schema 5.0.34 and later 5.0";

/** Throws unless an object has the private members that DoOver is about to use. */
export function requireMembers(what: string, object: object | undefined, names: string[]): void {
  const missing = names.filter((name) => object === undefined || !(name in object));
  if (missing.length === 0) return;
  throw new DoOverError(
    "unsupported",
    `This Colyseus has no ${what}.${missing.join(", ")}. DoOver supports ${SUPPORTED}.`,
  );
}
