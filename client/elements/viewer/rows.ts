import type { Path } from "doover/tape";
import { formatPath } from "../../../shared/world/path.js";
import { clip, entriesOf, fold, idOf, isBranch, sizeOf } from "./values.js";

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
  more?: "earlier" | "later";
}

/** Which children of an open branch are listed. */
export interface Listed {
  from: number;
  to: number;
}

export const PAGE = 100;
export const FIRST_PAGE: Listed = { from: 0, to: PAGE };
const MOST_ROWS = 2000;
const MOST_MATCHES = 200;
const MOST_SEARCHED = 200_000;
const DEEPEST = 64;

/** The lines of a tree. `shown` has the open branches, by id. */
export function treeRows(root: unknown, shown: Map<string, Listed>): Row[] {
  const rows: Row[] = [];
  const list = (parent: object, at: Path, listed: Listed): void => {
    const level = at.length + 1;
    const rest = (more: Row["more"], label: string): unknown =>
      rows.push({ id: `${idOf(at)}${more}`, path: at, label, level, value: parent, more });
    const from = listed.from > 0 && listed.from < sizeOf(parent) ? listed.from : 0;
    if (from > 0) rest("earlier", `${from} earlier`);
    let index = -1;
    for (const [key, value] of entriesOf(parent)) {
      if (++index < from) continue;
      if (index === listed.to || rows.length >= MOST_ROWS) {
        const advice = index === listed.to ? "" : ": close a branch, or search";
        return void rest("later", `${sizeOf(parent) - index} more${advice}`);
      }
      const path = [...at, key];
      const id = idOf(path);
      const open = isBranch(value) ? shown.has(id) : undefined;
      rows.push({ id, path, label: String(key), level, value, open });
      if (open) list(value as object, path, shown.get(id) as Listed);
    }
  };
  if (isBranch(root)) list(root, [], shown.get(idOf([])) ?? FIRST_PAGE);
  return rows;
}

/** Opens the branches that lead to a path, each at the page that holds the next step. */
export function openTo(root: unknown, path: Path, shown: Map<string, Listed>): void {
  let parent = root;
  for (let depth = 0; depth <= path.length && isBranch(parent); depth++) {
    const id = idOf(path.slice(0, depth));
    let index = 0;
    let child: unknown;
    for (const [key, value] of depth < path.length ? entriesOf(parent) : []) {
      if (String(key) === String(path[depth])) {
        child = value;
        break;
      }
      index++;
    }
    const { from, to } = shown.get(id) ?? FIRST_PAGE;
    const page = index - (index % PAGE);
    shown.set(id, index >= from && index < to ? { from, to } : { from: page, to: page + PAGE });
    parent = child;
  }
}

const NAME_FIELD = /^(\w*name|label|nick|title)$/i;

/** What an object calls itself, which a search takes as part of the path of all that is in it. */
function nameOf(value: object): string {
  if (Symbol.iterator in value) return "";
  const named = Object.entries(value).filter(
    ([key, it]) => typeof it === "string" && NAME_FIELD.test(key),
  );
  return named.map(([, name]) => clip(name as string, 60)).join(" ");
}

/** What has each word of a search in its path, its owner's name or its value, nearest the root first. */
export function searchRows(root: unknown, query: string): { rows: Row[]; complete: boolean } {
  const words = fold(query).split(/\s+/);
  const rows: Row[] = [];
  const seen = new Set([root]);
  const queue: [object, Path, owners: string][] = isBranch(root) ? [[root, [], ""]] : [];
  let searched = 0;
  for (const [parent, at, owners] of queue) {
    for (const [key, value] of entriesOf(parent)) {
      if (++searched > MOST_SEARCHED || rows.length === MOST_MATCHES) {
        return { rows, complete: false };
      }
      const path = [...at, key];
      const label = formatPath(path);
      const text = fold(isBranch(value) ? label : `${label} ${String(value).slice(0, 1000)}`);
      const missing = words.filter((word) => !text.includes(word));
      // A name alone finds the field that holds it, and not everything beside that.
      if (missing.length < words.length && missing.every((word) => fold(owners).includes(word))) {
        const open = isBranch(value) ? false : undefined;
        const whose = missing.length > 0 ? `${owners.trim()}: ` : "";
        rows.push({ id: idOf(path), path, label: whose + label, level: 1, value, open });
      }
      if (!isBranch(value) || seen.has(value) || path.length === DEEPEST) continue;
      seen.add(value);
      queue.push([value, path, `${owners} ${nameOf(value)}`.trimEnd()]);
    }
  }
  return { rows, complete: true };
}
