import type { Path } from "doover/tape";
import { formatPath } from "../../../shared/world/path.js";
import { entriesOf, fold, idOf, isBranch, sizeOf } from "./values.js";

/** One line of the state tree. */
export interface Row {
  id: string;
  path: Path;
  label: string;
  level: number;
  value: unknown;
  /** For a branch. */
  open?: boolean;
  /** It stands for children of `path` that are not listed yet. */
  more?: true;
}

export const PAGE = 100;
const MOST_ROWS = 2000;
const MOST_MATCHES = 200;
const MOST_SEARCHED = 200_000;
const DEEPEST = 64;

/** The lines of a tree. `shown` says how many children each open branch lists, by its id. */
export function treeRows(root: unknown, shown: Map<string, number>): Row[] {
  const rows: Row[] = [];
  const list = (parent: object, at: Path, most: number): void => {
    const level = at.length + 1;
    let count = 0;
    for (const [key, value] of entriesOf(parent)) {
      if (count === most || rows.length >= MOST_ROWS) {
        const advice = count === most ? "" : ": close a branch, or search";
        const label = `${sizeOf(parent) - count} more${advice}`;
        rows.push({ id: `${idOf(at)}+`, path: at, label, level, value: parent, more: true });
        return;
      }
      count++;
      const path = [...at, key];
      const id = idOf(path);
      const listed = shown.get(id) ?? 0;
      const open = isBranch(value) ? listed > 0 : undefined;
      rows.push({ id, path, label: String(key), level, value, open });
      if (open) list(value as object, path, listed);
    }
  };
  if (isBranch(root)) list(root, [], shown.get(idOf([])) ?? PAGE);
  return rows;
}

/** What has each word of a search in its path or its value, nearest the root first. */
export function searchRows(root: unknown, query: string): { rows: Row[]; complete: boolean } {
  const words = fold(query).split(/\s+/);
  const rows: Row[] = [];
  const seen = new Set([root]);
  const queue: [object, Path][] = isBranch(root) ? [[root, []]] : [];
  let searched = 0;
  for (const [parent, at] of queue) {
    for (const [key, value] of entriesOf(parent)) {
      if (++searched > MOST_SEARCHED || rows.length === MOST_MATCHES) {
        return { rows, complete: false };
      }
      const path = [...at, key];
      const label = formatPath(path);
      const text = fold(isBranch(value) ? label : `${label} ${String(value).slice(0, 1000)}`);
      if (words.every((word) => text.includes(word))) {
        const open = isBranch(value) ? false : undefined;
        rows.push({ id: idOf(path), path, label, level: 1, value, open });
      }
      if (!isBranch(value) || seen.has(value) || path.length === DEEPEST) continue;
      seen.add(value);
      queue.push([value, path]);
    }
  }
  return { rows, complete: true };
}
