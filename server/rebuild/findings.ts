import type { Warning } from "../../shared/protocol.js";
import type { NodeType } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import { isInstance } from "../graph/tracker.js";

/** The way from the root to a node of a tape. */
export interface Step {
  readonly type?: NodeType | undefined;
  readonly key?: unknown;
  readonly parent?: Step | undefined;
}

const MESSAGES = {
  cannot_rebuild: (path: string, detail: string) =>
    `\`${path}\` cannot be rebuilt (${detail}), so no match can go on from here.`,
  copied: (path: string) =>
    `\`${path}\` may be a constant, so it is not written to, and the match gets a copy of the tape's. That copy is not \`===\` to any constant, and a closure that holds this room's own will not see it. List constants in the \`constants\` option.`,
  edited: (path: string, detail: string) =>
    `\`${path}\` may not be what it was on the tape: ${detail}.`,
  private_fields: (path: string) =>
    `The tape does not hold the #private fields of \`${path}\`. They keep what this room's instance has, or what a constructor gives them. A slice can record them.`,
  not_on_tape: (path: string, detail: string) =>
    `The tape does not hold ${detail}\`${path}\`. This room's own value stays there, if it has one.`,
  inert: (path: string, detail: string) => `\`${path}\` will do nothing: ${detail}.`,
};

/** Something that a match which goes on from the planned tick would not have as the tape had it. */
export interface Finding {
  readonly code: keyof typeof MESSAGES;
  readonly at: Step;
  readonly detail?: string;
  /** What the log says at a commit, with `%` for the path, if it says anything. */
  readonly gap?: string;
}

const MOST_OF_A_KIND = 16;

function pathBy(step: Step, keyOf: (step: Step) => unknown): string {
  const keys: unknown[] = [];
  for (let at = step; at.parent; at = at.parent) {
    const isHidden = at.type?.name === "(fields)" || (at.key === "world" && !at.parent.parent);
    if (!isHidden) keys.push(at.parent.parent ? keyOf(at) : at.key);
  }
  return formatPath(keys.reverse());
}

/** It is in the game's world, a player's `userData` or a timer's arguments, and not in DoOver's parts or a slice. */
export function isGames(step: Step): boolean {
  for (let at = step; at.parent; at = at.parent) {
    if (at.parent.parent ? at.key === "userData" || at.key === "args" : at.key === "world")
      return true;
  }
  return false;
}

export const pathOf = (step: Step): string => pathBy(step, ({ key }) => key);

/**
 * What everyone in the room is told. A key of a collection may be a secret, and becomes `*`. So does one of a
 * plain object, unless it is in `fieldNames`.
 */
export function warningsOf(
  findings: readonly Finding[],
  fieldNames: () => Set<unknown>,
): Warning[] {
  const publicKey = ({ key, parent }: Step): unknown => {
    const type = parent?.type as NodeType;
    const isField =
      isInstance(type) ||
      (type.kind === "object" && (typeof key === "symbol" || fieldNames().has(key)));
    return isField ? key : "*";
  };
  const warnings = new Map<string, Warning>();
  const counts = new Map<string, number>();
  for (const { code, at, detail = "" } of findings) {
    const count = counts.get(code) ?? 0;
    if (count === MOST_OF_A_KIND) continue;
    const path = pathBy(at, publicKey);
    if (warnings.has(`${code} ${path}`)) continue;
    counts.set(code, count + 1);
    warnings.set(`${code} ${path}`, { code, path, message: MESSAGES[code](path, detail) });
  }
  return [...warnings.values()];
}
