import type { Findings } from "../findings.js";
import { empty } from "../reachability.js";
import { Slab } from "../slabs.js";
import { CHANGED, type Shape, type ShapeGroup } from "../tracker-list.js";
import { NUMBER, type Tracker } from "../tracker.js";

/** How generated code reads the object `o`. */
export interface Reader {
  /** Statements that come first. They run `otherwise` if the object no longer has the same keys. */
  prologue(otherwise: string): string;
  /** An expression for each of its values. */
  readonly sources: readonly string[];
  /** Makes a function from its parameters and body, which may use those and the names in `scope`. */
  compile<T>(code: string, scope?: Record<string, unknown>): T;
}

/** What a field has held in the objects that have been seen. */
type FieldKind = "number" | "other" | "mixed";

/** Fills `CHANGED` for some rows, and gives how many numbers it has. It adds to `otherRows` too. */
type ScanRows = (objects: unknown[], slab: Slab, from: number, to: number, idle: boolean) => number;

/** After this many, a shape's fields are all taken to be mixed. */
const MOST_RECOMPILES = 3;
const PRIMED_ROWS = 8;

/** The rows that differ in more than their numbers. All rooms share it, and a scan that throws leaves some. */
const otherRows: number[] = [];

const kindAt = ({ slab, base }: Tracker, position: number): FieldKind =>
  slab.values[base + position] === NUMBER ? "number" : "other";

/** Code that compares one field. It is right for a value of any kind, and quick for the expected one. */
function fieldCheck(source: string, kind: FieldKind, i: number): string {
  const at = `b + ${i}`;
  const differs = (value: string): string => `!Object.is(${value}, values[${at}])`;
  if (kind === "other") return `if (${differs(source)}) other = true;`;
  const read = `const v = ${source}, w = numbers[${at}];`;
  const isOther = `w !== w || typeof v !== "number"`;
  const note = `{ found[n] = v; cells[n++] = ${at}; }`;
  return kind === "number"
    ? `{ ${read} if (v !== w || !Object.is(+v, w)) { if (${isOther}) other = true; else ${note} } }`
    : `{ ${read} if (${isOther}) { if (${differs("v")}) other = true; } else if (!Object.is(+v, w)) ${note} }`;
}

function compileRows(reader: Reader, kinds: readonly FieldKind[]): ScanRows {
  const { sources } = reader;
  return reader.compile(
    `(objects, { numbers, values }, from, to, idle) {
      let n = 0;
      for (let row = from | 0; row < to; row++) {
        const o = objects[row], b = row * ${sources.length};
        keyed: {
          ${reader.prologue("break keyed")}
          let other = false;
          ${sources.map((source, i) => fieldCheck(source, kinds[i], i)).join("\n")}
          if (other === false) continue;
        }
        otherRows.push(row);
      }
      return n;
    }`,
    { cells: CHANGED.cells, found: CHANGED.numbers, otherRows },
  );
}

/**
 * Runs each branch once. V8 throws compiled code away when it comes to an operation that has never run, and
 * a wide shape would have it do so for field after field, as each first changes or first stays the same.
 */
function prime(scanRows: ScanRows, object: unknown, width: number): void {
  const objects = Array.from({ length: PRIMED_ROWS }, () => object);
  const slab = new Slab(width, PRIMED_ROWS);
  // V8 notes nothing in a first call. Then the shadows are no numbers, other numbers, and the same.
  for (const shadow of [NaN, NaN, Math.PI, undefined]) {
    if (shadow !== undefined) slab.numbers.fill(shadow);
    const count = scanRows(objects, slab, 0, PRIMED_ROWS, false);
    for (let i = 0; i < count; i++) slab.numbers[CHANGED.cells[i]] = CHANGED.numbers[i];
  }
}

/** Objects with the same keys, and a loop that is compiled for those and for what each field holds. */
export class CompiledShape implements Shape {
  readonly width: number;
  private readonly rowsAtOnce: number;
  private kinds: FieldKind[];
  private scanRows: ScanRows | undefined;
  private recompiles = 0;

  constructor(
    private readonly reader: Reader,
    sample: Tracker,
  ) {
    this.width = reader.sources.length;
    this.rowsAtOnce = Math.floor(CHANGED.cells.length / (this.width + 1));
    this.kinds = reader.sources.map((_, i) => kindAt(sample, i));
  }

  scanGroup(group: ShapeGroup, findings: Findings): void {
    const { objects, slab } = group;
    const scanRows = this.scanRows ?? this.compile(objects[0]);
    empty(otherRows);
    for (let from = 0; from < objects.length; from += this.rowsAtOnce) {
      const to = Math.min(objects.length, from + this.rowsAtOnce);
      const count = scanRows(objects, slab, from, to, findings.idle);
      if (count > 0) findings.numbers(group, count);
    }
    for (let i = 0; i < otherRows.length; i++) {
      findings.other(group.trackers[otherRows[i]]);
      this.learnFrom(group.trackers[otherRows[i]]);
    }
  }

  private compile(sample: unknown): ScanRows {
    this.scanRows = compileRows(this.reader, this.kinds);
    prime(this.scanRows, sample, this.width);
    return this.scanRows;
  }

  /** Otherwise an object with a field of another kind would be compared by itself at every tick. */
  private learnFrom(tracker: Tracker): void {
    const { kinds } = this;
    let i = 0;
    while (i < kinds.length && (kinds[i] === "mixed" || kinds[i] === kindAt(tracker, i))) i++;
    if (i === kinds.length) return;
    const isLast = this.scanRows !== undefined && ++this.recompiles === MOST_RECOMPILES;
    this.kinds = kinds.map((kind, at) =>
      kind === kindAt(tracker, at) && !isLast ? kind : "mixed",
    );
    this.scanRows = undefined;
  }
}
