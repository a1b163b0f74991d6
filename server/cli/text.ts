/** Control characters, line separators, and the marks that reorder the text around them. */
export const UNPRINTABLE = /[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Makes text safe to show on one line of a terminal. */
export function clean(text: string): string {
  return text.replace(UNPRINTABLE, (found) => (/\s/.test(found) ? " " : ""));
}

export function cleanLines(text: string): string {
  return text.split("\n").map(clean).join("\n");
}

const WIDE = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Hangul}\p{Emoji_Presentation}]/gu;
/** A longer cell pushes its own row out of line, and not every other. */
const WIDEST_COLUMN = 48;

/** About how many columns of a terminal some text takes. */
function widthOf(text: string): number {
  return [...text.replace(/[\p{Mn}\p{Cf}]/gu, "").replace(WIDE, "xx")].length;
}

/** Lays rows out in columns, as lines. */
export function table(rows: readonly (readonly (string | number)[])[], indent = ""): string[] {
  const cells = rows.map((row) => row.map((cell) => clean(String(cell))));
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach((cell, i) => {
      widths[i] = Math.max(widths[i] ?? 0, Math.min(widthOf(cell), WIDEST_COLUMN));
    });
  }
  const padded = (cell: string, i: number): string =>
    cell + " ".repeat(Math.max(0, widths[i] - widthOf(cell)));
  return cells.map((row) => (indent + row.map(padded).join("  ")).trimEnd());
}

/** `812 B`, `3.4 KiB`, `1.2 MiB`. */
export function formatBytes(bytes: number): string {
  const power = Math.min(3, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toFixed(power && 1)} ${["B", "KiB", "MiB", "GiB"][power]}`;
}

/** `2026-03-14 15:09:26Z`. */
export function formatDate(ms: number): string {
  const date = new Date(ms);
  return Number.isNaN(date.getTime()) ? "?" : date.toISOString().replace(/T(.*)\.\d+/, " $1");
}

/** `1 tick`, `20 ticks`. */
export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** `40 to 79, 120`. */
export function formatRanges(ranges: readonly (readonly [number, number])[]): string {
  return ranges.map(([from, to]) => (from === to ? from : `${from} to ${to}`)).join(", ");
}

/** The end of a command's help, for `addHelpText("after", …)`. */
export function examples(...lines: string[]): string {
  return [lines.length > 1 ? "\nExamples:" : "\nExample:", ...lines].join("\n  ");
}
