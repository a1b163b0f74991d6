import { ensure, type Binding, type Cell, type Code, type PrivateField } from "./cells.js";
import type { Functions } from "./functions.js";
import type { Inspector } from "./inspector.js";

type Accessor = [get: (holder?: object) => unknown, set: (holder: unknown, value: unknown) => void];
type Enclosed = Binding | PrivateField;

/** A function that is called very often hands over only this many accessors between two looks. */
const MOST_OFFERS = 500;

/** One that throws stands for another variable of that name, or for another class's field. */
function works(call: () => unknown): boolean {
  try {
    call();
    return true;
  } catch {
    return false;
  }
}

const accessorCode = (name: string): string => {
  const place = name.startsWith("#") ? `__holder.${name}` : name;
  return `[(__holder) => ${place}, (__holder, __value) => { ${place} = __value; }]`;
};

/**
 * Writes variables and `#private` fields, which the inspector itself cannot. Code that is evaluated
 * inside a call can, so it waits for the game to call a function that uses one, and makes a setter there.
 */
export class CellWriter {
  /** How many cells it has learnt to write. */
  writable = 0;
  private readonly setters = new WeakMap<Cell, Accessor[1]>();
  private readonly wanted = new Set<Enclosed>();
  /** By the position of a function: what is asked of its calls, and what stops that. */
  private readonly watches = new Map<string, { names: string; stop(): void }>();
  private offers = new Map<string, Accessor[]>();
  private areWatchesCurrent = true;

  constructor(
    private readonly inspector: Inspector,
    private readonly functions: Functions,
  ) {}

  /** A cell that cannot be written yet is left as it is, and its setter is looked for. */
  write(cell: Cell, value: unknown): void {
    if (cell.kind !== "binding" && cell.kind !== "private")
      return void works(() => Reflect.set(cell.holder, cell.name, value));
    const set = this.setters.get(cell);
    if (set) return set("holder" in cell && cell.holder, value);
    this.areWatchesCurrent &&= this.wanted.has(cell);
    this.wanted.add(cell);
  }

  /** Call it before and after the game runs. */
  collect(): void {
    const count = this.wanted.size;
    for (const [name, offers] of this.offers) {
      const cells = [...this.wanted].filter((cell) => cell.name === name);
      if (name.startsWith("#")) this.matchPrivate(cells as PrivateField[], offers);
      else this.matchBindings(cells as Binding[], offers);
    }
    this.offers = new Map();
    if (this.wanted.size < count || !this.areWatchesCurrent) this.watch();
  }

  /** Stops waiting for calls, each of which is slow while it is watched. */
  giveUp(): void {
    this.wanted.clear();
    this.watch();
  }

  private accept(cell: Enclosed, accessor: Accessor | undefined): void {
    if (!accessor) return;
    this.setters.set(cell, accessor[1]);
    this.wanted.delete(cell);
    this.writable++;
  }

  private matchPrivate(cells: PrivateField[], offers: Accessor[]): void {
    for (const cell of cells) {
      const fits = ([get, set]: Accessor): boolean =>
        works(() => set(cell.holder, get(cell.holder)));
      this.accept(cell, offers.find(fits));
    }
  }

  /** Each call may have had its own copy of the variable. A mark is written through each, to see which. */
  private matchBindings(cells: Binding[], offers: Accessor[]): void {
    const undo: (() => void)[] = [];
    for (const offer of offers) {
      works(() => {
        const value = offer[0]();
        offer[1](undefined, offer);
        undo.unshift(() => offer[1](undefined, value));
      });
    }
    try {
      this.functions.forgetValues();
      for (const cell of cells) {
        const mark = this.functions.read(cell) as Accessor;
        if (offers.includes(mark)) this.accept(cell, mark);
      }
    } finally {
      for (const step of undo) step();
    }
  }

  private watch(): void {
    this.areWatchesCurrent = true;
    const asked = new Map<string, { code: Code; names: Set<string> }>();
    for (const { name, users } of this.wanted) {
      for (const [key, code] of users)
        ensure(asked, key, () => ({ code, names: new Set<string>() })).names.add(name);
    }
    for (const [key, { names, stop }] of this.watches) {
      if (names === [...(asked.get(key)?.names ?? [])].join()) asked.delete(key);
      else {
        stop();
        this.watches.delete(key);
      }
    }
    for (const [key, { code, names: set }] of asked) {
      // A private name that the function's class does not declare would be a syntax error.
      const names = [...set];
      const args = names.map((name) => `() => eval(${JSON.stringify(accessorCode(name))})`).join();
      const listener = (...makers: (() => Accessor)[]): void =>
        names.forEach((name, i) => {
          const offers = ensure(this.offers, name, () => []);
          if (offers.length < MOST_OFFERS) works(() => offers.push(makers[i]()));
        });
      works(() => {
        const stop = this.inspector.onCall(code.value, args, listener);
        this.watches.set(key, { names: names.join(), stop });
      });
    }
  }
}
