import type { Host } from "../host.js";
import { fill } from "../worlds.js";
import { arraysIn, clearRow, type Cells, type Column } from "./columns.js";
import { EntityIds } from "./entity-ids.js";
import type { ComponentNames } from "./names.js";
import { GlobalIds, keyOf, type EntityFunctions } from "./v3-ids.js";
import {
  EcsWorld,
  writeSet,
  type Lists,
  type Query,
  type Registration,
  type SparseSet,
  type Tables,
} from "./world.js";

/** A component, or what `Not` or `Changed` makes of one. */
type Term = object | (() => [component: object, modifier: string]);

/** What is used of bitECS 0.3.40. */
export interface Bitecs3 extends EntityFunctions {
  registerComponent(world: object, component: object): void;
  defineQuery(terms: Term[]): (world: object) => unknown;
  Not(component: object): Term;
  Changed(component: object): Term;
}

interface Query3 extends Query {
  entered: SparseSet;
  exited: SparseSet;
  changed: number[];
  allComponents: Registration[];
  flatProps: Cells[];
  /** For `Changed`: each of `flatProps` as the query last saw it. They are made when first needed. */
  shadows: Cells[];
}

/** A removed id is used again once this many wait. The library waits too, so that stale ids do no harm. */
const REUSE_AFTER = 256;

const copies = new WeakMap<object, GlobalIds>();

const copyOf = (cells: Cells): Cells =>
  Array.isArray(cells)
    ? cells.map((cell: Uint8Array) => cell.slice())
    : (cells as unknown as Uint8Array).slice();

/** A world of bitECS 0.3. It reuses only the ids that it has removed itself. */
export class World3 extends EcsWorld {
  protected readonly ids: EntityIds;
  private readonly global: GlobalIds;
  private readonly keys: Record<keyof Tables | "entitySparseSet", symbol>;
  /** Queries that were made for a tape, until the game's own of the same terms is first used. */
  private readonly standIns = new WeakSet<object>();
  private isWriting = false;

  constructor(
    host: Host,
    private readonly library: Bitecs3,
    world: object,
    names: ComponentNames,
  ) {
    super(world, names);
    const global = (this.global = copies.get(library.addEntity) ?? new GlobalIds(library));
    copies.set(library.addEntity, global);
    this.keys = {
      entityMasks: keyOf(world, "entityMasks"),
      entityComponents: keyOf(world, "entityComponents"),
      entitySparseSet: keyOf(world, "entitySparseSet"),
      componentMap: keyOf(world, "componentMap"),
      queries: keyOf(world, "queries"),
      notQueries: keyOf(world, "notQueries"),
      dirtyQueries: keyOf(world, "$dirtyQueries"),
      queryMap: keyOf(world, "queryMap"),
    };
    this.ids = new EntityIds(host, this, global, () => global);
    this.state.index.free = [];
    this.ids.adopt(fill(this.state.ids, this.entities.dense));
    this.ids.peek(this.state);
    this.watch();
    // The library reads this just before it takes an id from its queue, and sets it last in `resetWorld`.
    Object.defineProperty(world, keyOf(world, "manualEntityRecycling"), {
      get: () => (global.offer(this.nextId), true),
      set: () => this.watch(),
    });
  }

  get isDeleted(): boolean {
    return !this.entities;
  }

  /** An id from a room that has ended may have data in components that this world has not used yet. */
  override clear(id: number): void {
    super.clear(id);
    for (const component of this.global.components) {
      if (this.names.byComponent.has(component)) continue;
      const arrays = [...arraysIn(component, "")];
      clearRow(
        arrays.map(([name, cells]) => ({ name, cells, ...this.layoutOf(cells) })),
        id,
      );
    }
  }

  protected get tables(): Tables {
    const entries = Object.entries(this.keys);
    return Object.fromEntries(
      entries.map(([name, key]) => [name, Reflect.get(this.world, key)]),
    ) as never;
  }

  private get entities(): SparseSet & { remove(id: number): void } {
    return Reflect.get(this.world, this.keys.entitySparseSet) as never;
  }

  private get nextId(): number {
    const { index, reserved } = this.state;
    return index.free.length > REUSE_AFTER ? index.free[0] : reserved[0];
  }

  /** Hears of each entity that is added or removed, and of each query's first use. */
  private watch(): void {
    const { entities, global } = this;
    const { queryMap } = this.tables;
    if (Object.hasOwn(queryMap, "has")) return;
    const { add, remove } = entities;
    entities.add = (id) => {
      add(id);
      if (this.isWriting) return;
      const { state } = this;
      if (state.index.free[0] === id) state.index.free.shift();
      else if (state.reserved[0] === id) this.ids.draw(state);
      this.ids.peek(state);
    };
    entities.remove = (id) => {
      remove(id);
      global.holdBack(id);
      this.state.index.free.push(id);
    };
    queryMap.has = (key) => Map.prototype.has.call(queryMap, key) || this.replaceStandIn(key);
  }

  private replaceStandIn(key: unknown): boolean {
    if (this.standIns.has(key as object)) return false;
    const { queryMap } = this.tables;
    const terms = `${this.termsOf(key)}/`;
    for (const [standIn, query] of queryMap) {
      const name = this.queryNames.get(query);
      if (!this.standIns.has(standIn as object) || !name?.startsWith(terms)) continue;
      queryMap.delete(standIn);
      queryMap.set(key, query);
      this.namedQueries.set(name, { key, query });
      return true;
    }
    return false;
  }

  protected override columns(): Column[] {
    const columns = super.columns();
    for (const component of this.names.byComponent.keys()) this.global.components.add(component);
    for (const [name, query] of this.nameQueries()) {
      (query as Query3).shadows.forEach((cells, i) =>
        columns.push(this.column(`${name}/${i}`, cells)),
      );
    }
    return columns;
  }

  /** The last id is the least likely to have been used. */
  protected layoutOf(cells: Cells): Pick<Column, "blank" | "isWide"> {
    return { blank: cells[cells.length - 1], isWide: Array.isArray(cells) };
  }

  protected register(component: object): void {
    this.library.registerComponent(this.world, component);
  }

  protected readIndex(lists: Lists): void {
    // `flushRemovedEntities` also reads the field that makes an offer.
    this.global.withdraw();
    fill((lists.dense ??= []), this.entities.dense);
  }

  protected writeIndex(lists: Lists): void {
    this.isWriting = true;
    writeSet(this.entities, lists.dense);
    this.isWriting = false;
  }

  protected override readQuery(query: Query3, lists: Lists): void {
    super.readQuery(query, lists);
    fill((lists.entered ??= []), query.entered.dense);
    fill((lists.exited ??= []), query.exited.dense);
    fill((lists.changed ??= []), query.changed);
    fill((lists.shadows ??= []), [query.shadows.length]);
  }

  protected override writeQuery(query: Query3, lists: Lists): void {
    super.writeQuery(query, lists);
    writeSet(query.entered, lists.entered);
    writeSet(query.exited, lists.exited);
    query.changed = [...lists.changed];
    const shadowed = query.flatProps.slice(0, lists.shadows[0]);
    fill(
      query.shadows,
      shadowed.map((cells, i) => query.shadows[i] ?? copyOf(cells)),
    );
  }

  protected termsOf(key: unknown): string {
    const terms = Reflect.get(key as object, keyOf(key as object, "queryComponents")) as Term[];
    const texts = terms.map((term) => {
      if (typeof term !== "function") return this.names.nameOf(term);
      const [component, modifier] = (term as () => [object, string])();
      return `${modifier}(${this.names.nameOf(component)})`;
    });
    return `[${texts.join(" ")}]`;
  }

  protected makeQuery(text: string): unknown {
    const { library, names } = this;
    const terms = text
      .slice(1, -1)
      .split(" ")
      .filter(Boolean)
      .map((term) => {
        const [, modifier, name] = /^(not|changed)\((.*)\)$/.exec(term) ?? [];
        if (!modifier) return names.named(term);
        return library[modifier === "not" ? "Not" : "Changed"](names.named(name));
      });
    const standIn = library.defineQuery(terms);
    this.standIns.add(standIn);
    standIn(this.world);
    return standIn;
  }

  protected registrationsOf(query: Query3): Registration[] {
    return query.allComponents;
  }
}
