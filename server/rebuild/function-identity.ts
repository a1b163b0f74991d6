import type { NodeType } from "../../shared/world/node.js";
import { dataAt, methodOf } from "../graph/opaque.js";

/** Says by what a function can be known in a later version of the game, which may have edited it. */
export class FunctionIdentity {
  private readonly originals = new WeakSet<object>();
  private creating = true;

  constructor(
    private readonly classes: readonly object[],
    private readonly target: () => object,
  ) {}

  readonly of = (value: object): NodeType["role"] => {
    const isNamed =
      this.classes.includes(value) ||
      methodOf(this.target(), String(dataAt(value, "name"))) === value ||
      /^class\b/.test(Function.prototype.toString.call(value));
    if (isNamed) return "named";
    if (this.creating) this.originals.add(value);
    return this.originals.has(value) ? "original" : undefined;
  };

  /** From now on a new function is one that the match made. Those among `held` are not. */
  endCreating(held: unknown[] = []): void {
    this.creating = false;
    for (const value of held) if (typeof value === "function") this.originals.add(value);
  }
}
