import { HOLE } from "../../shared/world/node.js";
import { opaqueAdapter, type Classifier } from "./classify.js";
import { classNameOf } from "./opaque.js";
import { namesCredential, type PathRules } from "./path-rules.js";
import { LONGEST_REPLACED_LIFE } from "./replaced-objects.js";
import { isReference, type TrackerTable } from "./tracker-table.js";
import type { Adapter, Tracker } from "./tracker.js";

/** A redacted primitive is recorded as a reference to nothing. Its tracker remembers the value. */
export const REDACTED_VALUE = opaqueAdapter("redacted", "redacted");

/** A typed array, a young list or a young object of plain values, that only `parent` holds and that no rule applies to. */
function isReplaceable(old: Tracker, parent: Tracker, tick: number): boolean {
  const { type, scan } = old.adapter;
  const isTyped = type.kind === "typed";
  if (type.kind === "object" ? old.links !== undefined : type.kind !== "array" && !isTyped)
    return false;
  const since = old.replacedAt || old.bornAt;
  return (
    scan !== undefined &&
    since > 0 &&
    (isTyped || tick - since <= LONGEST_REPLACED_LIFE) &&
    old.holders === 1 &&
    old.parent === parent &&
    old.list !== undefined &&
    old.pins === 0 &&
    !(old.pinned || old.rules || old.kept || old.secret || old.revised || old.orphaned) &&
    !(parent.kept || parent.secret)
  );
}

function isSynced({ adapter: { type } }: Tracker, position: number): boolean {
  return type.kind.startsWith("schema") && (!type.fields || position < type.fields.length);
}

/** Finds or makes the tracker for each value, and applies `exclude`, `include` and `redact`. */
export class Linker {
  tick = 0;
  /** No tracker has been written to a tape yet. */
  unwritten = true;
  /** Revised trackers that cannot wait for the next tick. */
  readonly revised: Tracker[] = [];
  /** All that were revised since the last scan began. */
  readonly allRevised: Tracker[] = [];
  /** Trackers that have been found at a path of the `still` option. */
  readonly stills: Tracker[] = [];
  private readonly excluded = new WeakSet<object>();

  constructor(
    private readonly trackers: TrackerTable,
    private readonly classifier: Classifier,
    private readonly isSecret: (object: object) => boolean,
    private readonly isStill: (object: object) => boolean,
  ) {}

  /** The tracker for the value at a position of `parent`, or nothing for plain data. */
  link(parent: Tracker, position: number, key: unknown, value: unknown): Tracker | undefined {
    if (value === HOLE) return undefined;
    const rules = parent.rules?.at(key);
    if (!isReference(value)) {
      const credential =
        typeof value === "string" && !isSynced(parent, position) && namesCredential(key);
      if (parent.secret || !(credential || (rules?.redact && value != null))) return undefined;
      const box = this.trackers.add(value, REDACTED_VALUE, this.tick, parent, key);
      box.secret = "named";
      return box;
    }
    const named = rules?.redact || (typeof value === "object" && this.isSecret(value as object));
    const known = this.trackers.find(value);
    if (known) {
      this.revisit(known, parent, rules, named);
      if (rules?.still) this.stills.push(known);
      return known;
    }
    const leftAlone = typeof value === "object" && this.excludes(value as object, rules);
    const child = this.trackers.add(
      value,
      this.classifier.mark(value, this.adapterFor(value, leftAlone, rules)),
      this.tick,
      parent,
      key,
    );
    child.rules = rules?.joining(undefined);
    child.kept = parent.kept || leftAlone || child.adapter.type.constant !== undefined;
    child.secret = named ? "named" : parent.secret && "inherited";
    if (rules?.still) this.stills.push(child);
    return child;
  }

  /** Lets a new object take over the node of the one that it replaces, if it would be recorded just as that is. */
  takeOver(old: Tracker, parent: Tracker, key: unknown, value: unknown): boolean {
    if (typeof value !== "object" || value === null || this.unwritten) return false;
    if (!isReplaceable(old, parent, this.tick) || this.trackers.find(value)) return false;
    if (parent.rules?.at(key) || this.isSecret(value) || this.excludes(value, undefined))
      return false;
    if (this.isStill(value)) return false;
    if (this.classifier.mark(value, this.classifier.adapterFor(value)) !== old.adapter)
      return false;
    this.trackers.replace(old, value, parent, this.tick);
    return true;
  }

  /** Drops the excluded keys from what was read. A synced field stays, and is only never restored. */
  filter(tracker: Tracker, keys: unknown[], values: unknown[]): void {
    for (let i = keys.length - 1; i >= 0; i--) {
      if (isSynced(tracker, i) || !tracker.rules?.at(keys[i])?.exclude) continue;
      const [value] = values.splice(i, 1);
      keys.splice(i, 1);
      if (typeof value === "object" && value !== null) this.excluded.add(value);
    }
  }

  private excludes(object: object, rules: PathRules | undefined): boolean {
    if (rules?.include) return false;
    return (
      rules?.exclude === true || this.excluded.has(object) || this.classifier.excludesClass(object)
    );
  }

  private adapterFor(value: unknown, excluded: boolean, rules: PathRules | undefined): Adapter {
    // What clients are sent stays on the tape even when excluded, or the tape would not show it.
    if (excluded && !this.classifier.model.isSynced(value))
      return opaqueAdapter(classNameOf(value as object), "excluded");
    return this.classifier.adapterFor(value, rules?.include);
  }

  /** An object that is reached by one more path takes on that path's rules. */
  private revisit(child: Tracker, parent: Tracker, rules?: PathRules, named?: boolean): void {
    const { rules: rulesBefore, secret: secretBefore, kept: keptBefore } = child;
    child.rules = rules?.joining(child.rules) ?? child.rules;
    if (rules?.exclude || (parent.kept && child.parent === parent)) child.kept = true;
    if (named && (this.unwritten || child.secret)) child.secret = "named";
    else if (child.secret === "inherited" && !parent.secret) child.secret = false;
    else if (!child.secret && parent.secret && this.unwritten && child.parent === parent) {
      child.secret = "inherited";
    }
    const same =
      rulesBefore === child.rules && secretBefore === child.secret && keptBefore === child.kept;
    if (same || child.fresh) return;
    child.revised = true;
    this.allRevised.push(child);
    // Otherwise it waits until it is next compared: a node cannot be recorded anew after it has logged a change.
    if (this.unwritten || child.pinned || (secretBefore && !child.secret)) this.revised.push(child);
  }
}
