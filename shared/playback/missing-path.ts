import { DoOverError } from "../errors.js";
import { nearest } from "../suggest.js";
import { formatPath, type Path } from "../world/path.js";

const MOST_KEYS = 2000;
const KEYS_SHOWN = 8;

/** Remembers how far a path could be followed, over many ticks, to say what was near it. */
export class MissingPath {
  private depth = -1;
  private readonly keys = new Set<string>();

  constructor(private readonly path: Path) {}

  /** Step `depth` of the path was not among `keys`. */
  missed(depth: number, keys: () => Iterable<string | number>): void {
    if (depth < this.depth) return;
    if (depth > this.depth) this.keys.clear();
    this.depth = depth;
    if (this.keys.size >= MOST_KEYS) return;
    for (const key of keys()) if (this.keys.add(String(key)).size >= MOST_KEYS) break;
  }

  error(what = "field"): DoOverError {
    const parent = this.path.slice(0, Math.max(0, this.depth));
    const close = nearest(String(this.path[this.depth] ?? ""), this.keys, KEYS_SHOWN);
    const shown = close.length > 0 ? close : [...this.keys].slice(0, KEYS_SHOWN);
    const more = close.length === 0 && this.keys.size > KEYS_SHOWN ? " and more" : "";
    const advice =
      shown.length > 0
        ? `Near it: ${shown.map((key) => formatPath([...parent, key])).join(", ")}${more}.`
        : `Nothing is inside ${formatPath(parent)}.`;
    return new DoOverError("no_path", `No ${what} ${formatPath(this.path)}. ${advice}`);
  }
}
