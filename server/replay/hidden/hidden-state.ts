import type { KnownLibrary } from "../../engines/recognize.js";
import type { Variable } from "../verify/types.js";
import { ensure, type Cell, type Reading } from "./cells.js";
import { changesBetween, type Change } from "./changes.js";
import { Crawler, MOST_OBJECTS, type Subject } from "./crawler.js";
import { Functions, MOST_LIBRARY_FUNCTIONS } from "./functions.js";
import type { Inspector } from "./inspector.js";
import { Scripts } from "./scripts.js";
import { Variables } from "./variables.js";
import { CellWriter } from "./writer.js";

/** What a game keeps outside its world: in closures, modules, static fields and `#private` fields. */
export class HiddenState {
  readonly writer: CellWriter;
  private readonly functions: Functions;
  private readonly crawler: Crawler;
  private readonly variables: Variables;

  constructor(inspector: Inspector, subject: Subject, onDrawsFromCrypto: (value: object) => void) {
    const scripts = new Scripts(inspector);
    this.functions = new Functions(inspector, scripts, onDrawsFromCrypto);
    this.crawler = new Crawler(inspector, this.functions, subject);
    this.variables = new Variables(scripts);
    this.writer = new CellWriter(inspector, this.functions);
  }

  /** How slow the last reading was, in objects. */
  get cost(): number {
    return this.crawler.cost;
  }

  /** The libraries with a helper in `doover/engines` whose objects the game has held. */
  get libraries(): ReadonlySet<KnownLibrary> {
    return this.crawler.libraries;
  }

  /** What was left unread, if the game is past a limit. */
  get shortfall(): string | undefined {
    if (this.crawler.isCutShort)
      return `The game reaches more than ${MOST_OBJECTS} objects. Changes in the rest were not looked for.`;
    if (this.functions.libraryFunctions > MOST_LIBRARY_FUNCTIONS)
      return `The game reaches more than ${MOST_LIBRARY_FUNCTIONS} functions of libraries. The variables of the rest were not looked at.`;
    return undefined;
  }

  read(): Reading {
    return this.crawler.read();
  }

  /** The variables that differ between two readings. */
  changes(before: Reading, after: Reading): Map<Variable, Change[]> {
    const isSecret = (cell: Cell): boolean =>
      cell.kind === "binding" && this.functions.secret.has(cell);
    const found = new Map<Variable, Change[]>();
    for (const change of changesBetween(before, after, this.crawler.special.weakWriter)) {
      if (change.cells.some(isSecret)) continue;
      ensure(found, this.variables.of(change), () => []).push(change);
    }
    return found;
  }

  /** Makes the variables that `which` accepts as they were in `wanted`. `now` is how they are. */
  putBack(wanted: Reading, now: Reading, which: (variable: Variable) => boolean): void {
    const written = new Set<unknown>();
    // What has been dropped since comes back too, and may have been changed before it went.
    const add = (value: unknown): void =>
      void (
        wanted.objects.get(value)?.inWorld === false &&
        !now.objects.has(value) &&
        written.add(value)
      );
    for (const [variable, changes] of this.changes(wanted, now)) {
      for (const { cells, object } of which(variable) ? changes : []) {
        if (object) written.add(object);
        else {
          this.writer.write(cells[0], wanted.cells.get(cells[0]));
          add(wanted.cells.get(cells[0]));
        }
      }
    }
    for (const object of written) {
      const contents = wanted.objects.get(object);
      contents?.writer.write(object as object, contents.keys, contents.values);
      for (const list of [contents?.keys, contents?.values]) list?.forEach(add);
    }
    this.writer.collect();
  }
}
