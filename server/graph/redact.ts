import { formatPath } from "../../shared/world/path.js";
import { REDACTED, setOwn } from "../../shared/world/plain.js";
import { PathRules, namesCredential } from "./path-rules.js";

/** A short `token` is more likely a game piece. */
const SHORTEST_TOKEN = 16;

function isCredential(key: unknown, value: unknown): boolean {
  if (typeof value !== "string") return false;
  return namesCredential(key) || (value.length >= SHORTEST_TOKEN && /^token$/i.test(String(key)));
}

/** Applies `redact` to data that is no part of a world: options, messages and answers (P5). */
export class Redactor {
  private readonly top: PathRules;

  constructor(
    redact: string[],
    private readonly isSecret?: (object: object) => boolean,
  ) {
    this.top = PathRules.from({ redact });
  }

  /**
   * `value` without what must stay off a tape, and itself if that is nothing. A rule may start at any
   * key of `where`, or inside the value: `messages.chat.text`, `chat.text` or `text`.
   */
  clean(value: unknown, where: (string | number)[], leftOut: Set<string>): unknown {
    const path: unknown[] = [...where];
    const inside = (rules: PathRules[], key: unknown): PathRules[] =>
      rules.length === 0 ? rules : rules.flatMap((rule) => rule.at(key) ?? []);
    const visit = (item: unknown, rules: PathRules[]): unknown => {
      if (
        isCredential(path[path.length - 1], item) ||
        (typeof item === "object" && item !== null && this.isSecret?.(item)) ||
        (item != null && rules.some((rule) => rule.redact))
      ) {
        leftOut.add(formatPath(path));
        return REDACTED;
      }
      if (typeof item !== "object" || item === null || !hasFields(item)) return item;
      const { toJSON } = item as { toJSON?: unknown };
      if (typeof toJSON === "function") return visit(toJSON.call(item), rules);
      let changed = false;
      const entries = entriesOf(item).map(([key, child]): [unknown, unknown] => {
        path.push(key);
        const cleaned = visit(child, inside(rules, key));
        path.pop();
        changed ||= !Object.is(cleaned, child);
        return [key, cleaned];
      });
      if (!changed) return item;
      if (Array.isArray(item) || item instanceof Set) return entries.map(([, child]) => child);
      const copy = {};
      for (const [key, child] of entries) setOwn(copy, String(key), child);
      return copy;
    };
    let rules = [this.top];
    for (const key of where) {
      // A rule that has been matched applies to everything below it.
      rules = [...rules.filter((rule) => rule.redact), ...inside(rules, key), this.top];
    }
    return visit(value, rules);
  }
}

const hasFields = (object: object): boolean =>
  !(object instanceof Date || object instanceof ArrayBuffer || ArrayBuffer.isView(object));

function entriesOf(object: object): [unknown, unknown][] {
  if (object instanceof Map || Array.isArray(object)) return [...object.entries()];
  return object instanceof Set ? [...[...object].entries()] : Object.entries(object);
}
