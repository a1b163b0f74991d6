import type { Host } from "../host.js";
import { fill } from "../worlds.js";
import type { Cells, Column } from "./columns.js";
import { EntityIds, type IdSource } from "./entity-ids.js";
import type { ComponentNames } from "./names.js";
import { EcsWorld, type Lists, type Query, type Registration, type Tables } from "./world.js";

type Operator = (...components: object[]) => object;

/** What is used of bitECS 0.4. */
export interface Bitecs4 {
  $internal: symbol;
  createWorld(index: EntityIndex): object;
  addEntity(world: object): number;
  registerComponent(world: object, component: object): void;
  registerQuery(world: object, terms: object[], options: { buffered: boolean }): Query;
  And: Operator;
  Or: Operator;
  Not: Operator;
  Wildcard: object;
  IsA: object;
  Prefab: object;
}

interface EntityIndex {
  aliveCount: number;
  dense: number[];
  sparse: number[];
  maxId: number;
  entityMask: number;
}

interface Context extends Omit<Tables, "queryMap"> {
  entityIndex: EntityIndex;
  componentMap: Map<object, Registration & { id: number }>;
  queriesHashMap: Map<string, Query>;
  entitiesWithRelations: Set<unknown>;
  hierarchyData: Map<object, unknown>;
  hierarchyActiveRelations: Set<object>;
  hierarchyQueryCache: Map<object, unknown>;
}

/** Marks the terms of a query whose result is a typed array. */
const BUFFERED = "!";

function sourceOf(library: Bitecs4, index: EntityIndex): IdSource {
  const scratch = library.createWorld(index);
  const take = (): number => library.addEntity(scratch) & index.entityMask;
  const isFree = (id: number): boolean =>
    id > index.maxId
      ? id <= index.entityMask
      : index.dense.slice(index.aliveCount).some((one) => (one & index.entityMask) === id);
  return {
    take,
    takeUpTo(id) {
      if (!isFree(id)) return [];
      const taken: number[] = [];
      while (taken.at(-1) !== id) taken.push(take());
      return taken;
    },
  };
}

/** A world of bitECS 0.4. It is given an entity index of its own, which takes new ids from the game's. */
export class World4 extends EcsWorld {
  protected readonly ids: EntityIds;
  private readonly origin: EntityIndex;
  private index!: EntityIndex;

  constructor(
    host: Host,
    private readonly library: Bitecs4,
    world: object,
    names: ComponentNames,
  ) {
    super(world, names);
    const { context } = this;
    const origin = (this.origin = context.entityIndex);
    this.ids = new EntityIds(host, this, origin, () => sourceOf(library, origin));
    const alive = origin.dense.filter((id) => context.entityComponents.has(id));
    this.ids.adopt(
      fill(
        this.state.ids,
        alive.map((id) => id & origin.entityMask),
      ),
    );
    this.useOwnIndex(alive);
    // `resetWorld` assigns a new index, which would begin again with ids that other rooms have.
    Object.defineProperty(context, "entityIndex", {
      get: () => this.index,
      set: () => void Object.assign(this.index, { aliveCount: 0 }),
    });
  }

  get isDeleted(): boolean {
    return !this.context;
  }

  override isAlive(id: number): boolean {
    return !this.isDeleted && this.index.sparse[id] < this.index.aliveCount;
  }

  protected get tables(): Tables {
    return { ...this.context, queryMap: this.context.queriesHashMap };
  }

  private get context(): Context {
    return Reflect.get(this.world, this.library.$internal) as Context;
  }

  private useOwnIndex(dense: number[]): void {
    const sparse: number[] = [];
    dense.forEach((id, i) => (sparse[id] = sparse[id & this.origin.entityMask] = i));
    // The library reads `maxId` only to count it up for a new entity.
    this.index = Object.defineProperty(
      { ...this.origin, dense, sparse, aliveCount: dense.length },
      "maxId",
      { get: () => this.ids.draw(this.state) - 1, set: () => undefined, enumerable: false },
    );
  }

  /** No entity has the id 0. */
  protected layoutOf(cells: Cells): Pick<Column, "blank" | "isWide"> {
    return { blank: cells[0], isWide: false };
  }

  protected register(component: object): void {
    this.library.registerComponent(this.world, component);
  }

  protected readIndex(lists: Lists): void {
    const { dense, sparse, aliveCount } = this.index;
    fill((lists.dense ??= []), dense);
    fill((lists.aliveCount ??= []), [aliveCount]);
    fill(
      (lists.sparse ??= []),
      this.state.ids.map((id) => sparse[id]),
    );
    const related = [...this.context.entitiesWithRelations];
    fill(
      (lists.related ??= []),
      related.filter((id) => typeof id === "number"),
    );
  }

  protected writeIndex(lists: Lists): void {
    const { context } = this;
    this.useOwnIndex([...lists.dense]);
    [this.index.aliveCount] = lists.aliveCount;
    this.state.ids.forEach((id, i) => (this.index.sparse[id] = lists.sparse[i]));
    context.entitiesWithRelations = new Set(lists.related);
    // The library works these out again when it is next asked.
    context.hierarchyData.clear();
    context.hierarchyActiveRelations.clear();
    context.hierarchyQueryCache.clear();
  }

  /** A key is such as "0-not(1,2)", with each component's number in this world. */
  protected termsOf(key: unknown, query: Query): string {
    if (typeof key !== "string") return "";
    const components = new Map([...this.context.componentMap].map(([one, { id }]) => [id, one]));
    const name = (id: string): string => this.names.nameOf(components.get(Number(id)) as object);
    const terms = key.split("-").map((term) => {
      const [, operator, inner] = /^(\w+)\((.*)\)$/.exec(term) ?? [];
      if (!operator) return term && name(term);
      return `${operator}(${inner.split(",").filter(Boolean).map(name).sort().join(",")})`;
    });
    return `[${terms.sort().join(" ")}]${ArrayBuffer.isView(query.dense) ? BUFFERED : ""}`;
  }

  protected makeQuery(text: string): unknown {
    // The library has put a query with a typed array in this one's place.
    if (text === "") return undefined;
    const { library, names } = this;
    const operators: Record<string, Operator> = {
      and: library.And,
      or: library.Or,
      not: library.Not,
    };
    const named = (name: string): object => names.named(name);
    const terms = text
      .slice(1, text.lastIndexOf("]"))
      .split(" ")
      .filter(Boolean)
      .map((term) => {
        const [, operator, inner] = /^(\w+)\((.*)\)$/.exec(term) ?? [];
        return operator
          ? operators[operator](...inner.split(",").filter(Boolean).map(named))
          : named(term);
      });
    const query = library.registerQuery(this.world, terms, { buffered: text.endsWith(BUFFERED) });
    return [...this.context.queriesHashMap].find(([, one]) => one === query)?.[0];
  }

  protected registrationsOf(query: Query): Registration[] {
    const { allComponents } = query as Query & { allComponents: object[] };
    return allComponents.map((one) => this.context.componentMap.get(one) as Registration);
  }
}
