export interface Target {
  measure: string;
  result: string;
  must: string;
  aim: string;
}

/** Three significant digits, or the whole number. */
export const figure = (value: number) =>
  value.toLocaleString("en-US", value >= 100 ? { maximumFractionDigits: 0 } : DIGITS);
const DIGITS = { maximumSignificantDigits: 3 };

export const verdict = (goal: string, met: boolean) => `${goal}: ${met ? "met" : "**missed**"}`;

function bounded(holds: (value: number, bound: number) => boolean) {
  return (measure: string, value: number, unit: string, must: number, aim?: number): Target => ({
    measure,
    result: figure(value) + unit,
    must: verdict(must + unit, holds(value, must)),
    aim: aim === undefined ? "" : verdict(aim + unit, holds(value, aim)),
  });
}

export const atLeast = bounded((value, bound) => value >= bound);
export const atMost = bounded((value, bound) => value <= bound);

export function printTable(title: string, head: string[], rows: (string | number)[][]) {
  const cells = [head, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? figure(cell) : cell)),
  );
  const widths = head.map((_, i) => Math.max(3, ...cells.map((row) => row[i].length)));
  const line = (row: string[]) => `| ${row.map((cell, i) => cell.padEnd(widths[i])).join(" | ")} |`;
  const [first, ...rest] = cells.map(line);
  const rule = line(widths.map((width) => "-".repeat(width)));
  console.log([`### ${title}`, "", first, rule, ...rest, ""].join("\n"));
}

export function printTargets(targets: Target[]) {
  if (targets.length === 0) return;
  const rows = targets.map(({ measure, result, must, aim }) => [measure, result, must, aim]);
  printTable("Targets", ["measure", "result", "must", "aim"], rows);
}
