import { parsePath } from "../../shared/world/path.js";

/** A path such as `cache` or `state.players.*.socket`, or a class. */
export type Selector = string | (abstract new (...args: never[]) => unknown);

export interface Selection {
  exclude: Selector[];
  include: Selector[];
  redact: string[];
  still?: string[];
}

class Step {
  readonly next = new Map<string, Step>();
  exclude = false;
  include = false;
  redact = false;
  still = false;
  /** A redacted path goes through it. */
  leadsToRedacted = false;
}

const CREDENTIAL =
  /(pass(word|wd|phrase)([_-]?hash)?|secret|jwt|authorization|(api|secret|private|access)[_-]?key|(access|refresh|auth|id|session|bearer|reconnection)[_-]?token)$/i;

export function namesCredential(key: unknown): boolean {
  return typeof key === "string" && key.length > 2 && CREDENTIAL.test(key);
}

/** The path options that are still in play at one place in the world. */
export class PathRules {
  readonly exclude: boolean;
  readonly include: boolean;
  readonly redact: boolean;
  readonly still: boolean;
  readonly leadsToRedacted: boolean;
  /** One of its own keys is excluded. */
  readonly excludesKeys: boolean;

  private constructor(private readonly steps: Step[]) {
    this.include = steps.some((step) => step.include);
    this.exclude = steps.some((step) => step.exclude) && !this.include;
    this.redact = steps.some((step) => step.redact);
    this.still = steps.some((step) => step.still);
    this.leadsToRedacted = steps.some((step) => step.leadsToRedacted);
    this.excludesKeys = steps.some((step) => [...step.next.values()].some((next) => next.exclude));
  }

  /** The rules at the top, where each path has `prefix` before it. */
  static from(selection: Partial<Selection>, prefix: string[] = []): PathRules {
    const top = new Step();
    for (const effect of ["exclude", "include", "redact", "still"] as const) {
      for (const path of selection[effect] ?? []) {
        if (typeof path !== "string") continue;
        let step = top;
        for (const key of [...prefix, ...parsePath(path.replace(/^this\./, ""))]) {
          step.leadsToRedacted ||= effect === "redact";
          if (!step.next.has(key)) step.next.set(key, new Step());
          step = step.next.get(key) as Step;
        }
        step[effect] = true;
      }
    }
    return new PathRules([top]);
  }

  /** The rules one key further in, if any path goes there. */
  at(key: unknown): PathRules | undefined {
    const name = typeof key === "string" || typeof key === "number" ? String(key) : "*";
    let steps: Step[] | undefined;
    for (const { next } of this.steps) {
      const named = next.get(name);
      const any = next.get("*");
      if (named) (steps ??= []).push(named);
      if (any && any !== named) (steps ??= []).push(any);
    }
    return steps && new PathRules(steps);
  }

  /** These rules together with `other`: `other` itself when they add nothing to it. */
  joining(other: PathRules | undefined): PathRules | undefined {
    const added = this.steps.filter((step) => step.next.size > 0 && !other?.steps.includes(step));
    return added.length === 0 ? other : new PathRules([...(other?.steps ?? []), ...added]);
  }
}
