import { Ref, type World } from "./node.js";

export type Path = (string | number)[];

const LONGEST = 24;

/** `ships.s7.cargo`, `cells[3]`. A very long path keeps its two ends. */
export function formatPath(path: readonly unknown[]): string {
  if (path.length > LONGEST) {
    const left = path.length - LONGEST;
    return `${formatPath(path.slice(0, 16))} … (${left} more) … ${formatPath(path.slice(-8))}`;
  }
  const steps = path.map((key) => {
    if (typeof key !== "string") return `[${typeof key === "object" ? "object" : String(key)}]`;
    return /^[^\s.[\]"\p{C}]+$/u.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`;
  });
  return steps.join("").replace(/^\./, "") || "the world";
}

/** A recorded key, for `formatPath`. A symbol is recorded as a reference to a node that has its name. */
export function stepFor(world: Pick<World, "get">, key: unknown): unknown {
  const type = key instanceof Ref ? world.get(key.id)?.type : undefined;
  const symbol = type?.kind === "opaque" && /^Symbol(?:\.for)?\((.*)\)$/s.exec(type.name);
  return symbol ? Symbol(symbol[1]) : key;
}

/** Undoes the escapes that `formatPath` writes. Text that is not escaped that way stands as it is. */
function unquoted(text: string): string {
  try {
    return JSON.parse(`"${text}"`) as string;
  } catch {
    return text;
  }
}

/** Splits `a.b[0]["c.d"]` into its keys. */
export function parsePath(text: string): string[] {
  const steps = text.matchAll(/\[\s*(["'])((?:\\.|[^\\])*?)\1\s*\]|[^.[\]]+/g);
  return [...steps]
    .map((step) => (step[2] === undefined ? step[0].trim() : unquoted(step[2])))
    .filter((key) => key !== "");
}
