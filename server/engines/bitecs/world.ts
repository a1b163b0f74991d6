import { fill } from "../worlds.js";
import {
  arraysIn,
  clearRow,
  readRows,
  writeRows,
  type Cells,
  type Column,
  type Rows,
} from "./columns.js";
import type { EntityIds, IdState } from "./entity-ids.js";
import type { ComponentNames } from "./names.js";

export interface SparseSet {
  readonly dense: Iterable<number> & { length: number };
  add(id: number): void;
  reset(): void;
}

export interface Query extends SparseSet {
  toRemove: SparseSet;
  notComponents: unknown[];
}

export interface Registration {
  generationId: number;
  bitflag: number;
  queries: Set<Query>;
}

/** What a world has in both versions of bitECS. */
export interface Tables {
  entityMasks: Record<number, number>[];
  entityComponents: Map<number, Set<object>>;
  componentMap: Map<object, Registration>;
  queries: Set<Query>;
  notQueries: Set<Query>;
  dirtyQueries: Set<Query>;
  queryMap: Map<unknown, Query>;
}

export type Lists = Record<string, number[]>;

/** A world as plain data, which is journaled. It is kept up to date in place. */
export interface WorldState extends IdState {
  world: object;
  entities: number[];
  /** For each entity, the names of its components. */
  components: string[];
  rows: Rows;
  /** Who is in each query, in order. A query is named by its terms, and its place among those that are alike. */
  queries: Record<string, Lists>;
  /** How the library hands out ids. */
  index: Lists;
}

export function writeSet(set: SparseSet, ids: number[]): void {
  set.reset();
  for (const id of ids) set.add(id);
}

/** Reads and writes one bitECS world, and only its own rows of the components. */
export abstract class EcsWorld {
  state: WorldState;
  protected abstract readonly ids: EntityIds;
  protected readonly queryNames = new WeakMap<Query, string>();
  /** With its key in `queryMap`. A query that a rewind has taken away is kept, since it may have observers. */
  protected readonly namedQueries = new Map<string, { key: unknown; query: Query }>();
  private readonly knownColumns = new WeakMap<Cells, Column>();

  constructor(
    protected readonly world: object,
    readonly names: ComponentNames,
  ) {
    const lists = { ids: [], reserved: [], entities: [], components: [] };
    this.state = { world, ...lists, rows: {}, queries: {}, index: {} };
  }

  abstract get isDeleted(): boolean;
  protected abstract get tables(): Tables;

  isAlive(id: number): boolean {
    return !this.isDeleted && this.tables.entityComponents.has(id);
  }

  clear(id: number): void {
    if (!this.isDeleted) clearRow(this.columns(), id);
  }

  /** The name of a component, or of one of its arrays, that this world uses. */
  componentName(object: object): string | undefined {
    return this.names.byComponent.get(object) ?? this.knownColumns.get(object as Cells)?.name;
  }

  read(): void {
    const { state, names, tables } = this;
    fill(state.entities, tables.entityComponents.keys());
    let count = 0;
    for (const components of tables.entityComponents.values())
      state.components[count++] = names.listOf(components);
    state.components.length = count;
    this.readIndex(state.index);
    const present = this.nameQueries();
    for (const name in state.queries) if (!present.has(name)) delete state.queries[name];
    for (const [name, query] of present) this.readQuery(query, (state.queries[name] ??= {}));
    readRows(this.columns(), state.ids, state.rows);
  }

  write(state: WorldState): void {
    const { tables, names } = this;
    const listed = state.components.map((list) =>
      list === "" ? [] : list.split(" ").map((name) => names.named(name)),
    );
    // A component may have data and no entity.
    for (const column in state.rows) if (!column.includes("/")) names.named(column.split(".")[0]);
    this.ids.restore(state);
    this.state = state;
    for (const id of tables.entityComponents.keys())
      for (const masks of tables.entityMasks) masks[id] = 0;
    tables.entityComponents.clear();
    this.writeIndex(state.index);
    state.entities.forEach((id, i) => {
      tables.entityComponents.set(id, new Set(listed[i]));
      for (const component of listed[i]) {
        if (!tables.componentMap.has(component)) this.register(component);
        const { generationId, bitflag } = tables.componentMap.get(component) as Registration;
        tables.entityMasks[generationId][id] |= bitflag;
      }
    });
    this.writeQueries(state.queries);
    writeRows(this.columns(), state.ids, state.rows);
  }

  protected columns(): Column[] {
    for (const component of this.tables.componentMap.keys()) this.names.nameOf(component);
    const columns: Column[] = [];
    for (const [component, name] of this.names.byComponent)
      for (const [path, cells] of arraysIn(component, name)) columns.push(this.column(path, cells));
    return columns;
  }

  protected column(name: string, cells: Cells): Column {
    let column = this.knownColumns.get(cells);
    if (!column) this.knownColumns.set(cells, (column = { name, cells, ...this.layoutOf(cells) }));
    return column;
  }

  protected readQuery(query: Query, lists: Lists): void {
    fill((lists.dense ??= []), query.dense);
    fill((lists.toRemove ??= []), query.toRemove.dense);
  }

  protected writeQuery(query: Query, lists: Lists): void {
    writeSet(query, lists.dense);
    writeSet(query.toRemove, lists.toRemove);
  }

  /** The world's queries, in the order in which they were first used. */
  protected nameQueries(): Map<string, Query> {
    const { queries, queryMap } = this.tables;
    const present = new Map<string, Query>();
    for (const query of queries) {
      let name = this.queryNames.get(query);
      if (name === undefined) {
        const key = [...queryMap].find(([, one]) => one === query)?.[0];
        const terms = this.termsOf(key, query);
        for (let n = 1; name === undefined || present.has(name); n++) name = `${terms}/${n}`;
        this.remember(name, key, query);
      }
      present.set(name, query);
    }
    return present;
  }

  private remember(name: string, key: unknown, query: Query): void {
    this.queryNames.set(query, name);
    this.namedQueries.set(name, { key, query });
  }

  /** A query lists its entities in the order in which they came, so one that began later has to begin again. */
  private writeQueries(recorded: Record<string, Lists>): void {
    const { queries, notQueries, dirtyQueries, queryMap, componentMap } = this.tables;
    this.nameQueries();
    for (const name in recorded) {
      if (this.namedQueries.has(name)) continue;
      const key = this.makeQuery(name.slice(0, name.lastIndexOf("/")));
      if (key !== undefined) this.remember(name, key, queryMap.get(key) as Query);
    }
    for (const table of [queries, notQueries, dirtyQueries, queryMap]) table.clear();
    for (const registration of componentMap.values()) registration.queries.clear();
    for (const [name, lists] of Object.entries(recorded)) {
      const { key, query } = this.namedQueries.get(name) ?? {};
      if (!query) continue;
      queries.add(query);
      if (key !== undefined) queryMap.set(key, query);
      if (query.notComponents.length > 0) notQueries.add(query);
      if (lists.toRemove.length > 0) dirtyQueries.add(query);
      for (const registration of this.registrationsOf(query)) registration.queries.add(query);
      this.writeQuery(query, lists);
    }
  }

  protected abstract layoutOf(cells: Cells): Pick<Column, "blank" | "isWide">;
  protected abstract register(component: object): void;
  protected abstract readIndex(index: Lists): void;
  protected abstract writeIndex(index: Lists): void;
  /** A query's terms as text, which `makeQuery` takes. */
  protected abstract termsOf(key: unknown, query: Query): string;
  /** Registers a query, and gives its key in `queryMap`. */
  protected abstract makeQuery(terms: string): unknown;
  protected abstract registrationsOf(query: Query): Registration[];
}
