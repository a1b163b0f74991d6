import { Ref, isKeyed, type Value, type WorldNode } from "../../shared/world/node.js";
import { formatPath } from "../../shared/world/path.js";
import type { Classifier } from "../graph/classify.js";
import { isReference } from "../graph/tracker-table.js";
import { LiveNodes, LiveRef } from "./live-nodes.js";

/** The objects of the `constants` option, and all under them, each by its shortest path. */
export class Constants {
  readonly nodes: LiveNodes;
  private readonly names = new Map<unknown, string>();
  private readonly byName = new Map<string, LiveRef>();

  constructor(named: Readonly<Record<string, unknown>>, classifier: Classifier) {
    const nodes = (this.nodes = new LiveNodes(classifier));
    const add = (name: string, ref: Value): void => {
      if (!(ref instanceof LiveRef) || this.names.has(ref.object)) return;
      // Keys that read alike, such as two symbols, are told apart by their order.
      while (this.byName.has(name)) name += "'";
      this.names.set(ref.object, name);
      this.byName.set(name, ref);
    };
    for (const [name, value] of Object.entries(named))
      if (isReference(value)) add(formatPath([name]), nodes.refTo(value));
    for (const [name, ref] of this.byName) {
      const { type, keys, values } = nodes.get(ref.id) as WorldNode;
      if (type.kind === "typed") continue;
      (values as Value[]).forEach((value, i) => {
        const key = isKeyed(type.kind) ? keys[i] : i;
        if (key instanceof Ref) add(`${name}[key ${i}]`, key);
        if (value instanceof Ref)
          add(name + formatPath(["_", key instanceof Ref ? i : key]).slice(1), value);
      });
    }
  }

  nameOf(value: unknown): string | undefined {
    return this.names.size === 0 ? undefined : this.names.get(value);
  }

  named(name: string): LiveRef | undefined {
    return this.byName.get(name);
  }
}
