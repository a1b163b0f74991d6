import type { Nodes } from "../../shared/world/mismatch.js";
import {
  HOLE,
  NO_KEYS,
  Ref,
  type TypedArray,
  type Value,
  type WorldNode,
} from "../../shared/world/node.js";
import { opaqueAdapter, type Classifier } from "../graph/classify.js";
import { classNameOf } from "../graph/opaque.js";
import { namesCredential, type PathRules } from "../graph/path-rules.js";
import { isSameContents, type Contents } from "../graph/restore.js";
import { isReference } from "../graph/tracker-table.js";
import type { Adapter, Binding } from "../graph/tracker.js";

/** A reference that also has the live object, as a journal's tracker does. */
export class LiveRef extends Ref implements Binding {
  node: WorldNode | undefined = undefined;
  private found: Adapter | undefined = undefined;
  private read: Contents | undefined = undefined;

  constructor(
    id: number,
    readonly object: unknown,
    private readonly adapterFor: (value: unknown, rules: PathRules | undefined) => Adapter,
    readonly rules: PathRules | undefined,
  ) {
    super(id);
  }

  /** Most entries of a long list are never looked at. */
  get adapter(): Adapter {
    return (this.found ??= this.adapterFor(this.object, this.rules));
  }

  /** What it held when this was first asked. Nothing, if it could not be read. */
  get contents(): Contents {
    return (this.read ??= this.readNow());
  }

  /** Whether it has held something else since then. */
  get hasChanged(): boolean {
    return !isSameContents(this.contents, this.readNow());
  }

  private readNow(): Contents {
    const contents: Contents = { keys: [], values: [] };
    try {
      this.adapter.read(this.object as object, contents.keys, contents.values);
      return contents;
    } catch {
      return { keys: [], values: [] };
    }
  }
}

/** On a tape, a redacted value is a reference to no node. */
const REDACTED = new Ref(-1);

/** Reads live objects as a tape would hold them, with no journal. Each is read once, when it is first asked for. */
export class LiveNodes implements Nodes {
  readonly refs: LiveRef[] = [];
  private readonly byObject = new Map<unknown, LiveRef>();

  constructor(
    private readonly classifier: Classifier,
    private readonly isSecret: (object: object) => boolean = () => false,
  ) {}

  has(object: unknown): boolean {
    return this.byObject.has(object);
  }

  refTo(object: unknown, rules?: PathRules): LiveRef {
    let ref = this.byObject.get(object);
    if (!ref) {
      ref = new LiveRef(this.refs.length, object, this.adapterFor, rules);
      this.refs.push(ref);
      this.byObject.set(object, ref);
    }
    return ref;
  }

  get(id: number): WorldNode | undefined {
    const ref = this.refs[id] as LiveRef | undefined;
    return ref && (ref.node ??= this.read(ref));
  }

  private readonly adapterFor = (value: unknown, rules: PathRules | undefined): Adapter => {
    const { classifier } = this;
    const isExcluded =
      typeof value === "object" &&
      !rules?.include &&
      classifier.excludesClass(value as object) &&
      !classifier.model.isSynced(value);
    try {
      if (!isExcluded) return classifier.mark(value, classifier.adapterFor(value, rules?.include));
    } catch {
      // If it is ever recorded, the journal says what is wrong with it.
    }
    return classifier.mark(value, opaqueAdapter(classNameOf(value as object), "excluded"));
  };

  private read({ adapter: { type }, rules, contents }: LiveRef): WorldNode {
    const { keys: liveKeys, values: liveValues } = contents;
    if (type.kind === "typed")
      return { type, keys: NO_KEYS, values: (liveValues[0] ?? new Uint8Array()) as TypedArray };
    const [keys, values]: Value[][] = [[], []];
    const syncedCount = type.kind.startsWith("schema") ? (type.fields?.length ?? Infinity) : 0;
    liveValues.forEach((value, i) => {
      const key = liveKeys.length > 0 ? liveKeys[i] : i;
      const inner = rules?.at(key);
      if (liveKeys.length > 0) {
        if (inner?.exclude && i >= syncedCount) return;
        keys.push(isReference(key) ? this.refTo(key) : (key as Value));
      }
      const isRedacted =
        (inner?.redact && value != null) ||
        (typeof value === "string" && i >= syncedCount && namesCredential(key)) ||
        (typeof value === "object" && value !== null && this.isSecret(value));
      const isPlain = value === HOLE || !isReference(value);
      values.push(isRedacted ? REDACTED : isPlain ? (value as Value) : this.refTo(value, inner));
    });
    return { type, keys, values };
  }
}
