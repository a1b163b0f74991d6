import { DoOverError } from "../../../shared/errors.js";
import { isObject } from "../host.js";

const RELATION = Symbol.for("bitecs-relation");
const TARGET = Symbol.for("bitecs-pairTarget");

/** A list of components, and the longer lists that begin with it. */
interface List {
  text: string;
  next: Map<object, List>;
}

/** What a tape calls each component, so that another process finds the same one. */
export class ComponentNames {
  readonly byComponent = new Map<object, string>();
  private readonly byName = new Map<string, object>();
  private readonly empty: List = { text: "", next: new Map() };
  private unnamed = 0;

  constructor(given: [name: string, component: object][]) {
    for (const [name, component] of given) {
      // These characters join names in lists and queries.
      const plain = name.replace(/[^\w$]/g, (one) => `%${one.charCodeAt(0).toString(16)}`);
      if (!this.byComponent.has(component)) this.add(plain, component);
    }
  }

  nameOf(component: object): string {
    return this.byComponent.get(component) ?? this.add(this.newName(component), component);
  }

  /** The names, with spaces between. Entities that are alike share one string. */
  listOf(components: Iterable<object>): string {
    let list = this.empty;
    for (const component of components) {
      if (!list.next.has(component)) {
        const text = `${list.text} ${this.nameOf(component)}`.trim();
        list.next.set(component, { text, next: new Map() });
      }
      list = list.next.get(component) as List;
    }
    return list.text;
  }

  named(name: string): object {
    const known = this.byName.get(name);
    if (known) return known;
    const [, relation, target] = /^([^<]+)<(.+)>$/.exec(name) ?? [];
    if (relation) {
      const pairWith = this.named(relation) as (target: unknown) => object;
      const pair = pairWith(/^-?\d+$/.test(target) ? Number(target) : this.named(target));
      this.add(name, pair);
      return pair;
    }
    const message = `The tape has a bitECS component "${name}" that this room does not know. Give \`bitecs\` every component by name, when recording and when loading: bitecs(doover, bitECS, world, { Position, Velocity }).`;
    throw new DoOverError("restore_failed", message);
  }

  private newName(component: object): string {
    const relation: unknown = Reflect.get(component, RELATION);
    if (!isObject(relation)) return `#${++this.unnamed}`;
    const target: unknown = Reflect.get(component, TARGET);
    return `${this.nameOf(relation)}<${isObject(target) ? this.nameOf(target) : String(target)}>`;
  }

  private add(name: string, component: object): string {
    this.byComponent.set(component, name);
    this.byName.set(name, component);
    return name;
  }
}
