import type { Tracker } from "../graph/tracker.js";

interface Layout {
  keys: readonly unknown[];
  ids: (number | undefined)[];
}

/** What referred to what when a recording began. It holds ids, and so keeps no object alive. */
export class InitialLayout {
  private readonly layouts = new Map<number, Layout>();

  constructor(trackers: Iterable<Tracker>) {
    for (const { id, keys, keyLinks, links } of trackers) {
      if (!links) continue;
      const names = keyLinks ? keys.map((key, i) => (keyLinks[i] ? undefined : key)) : keys;
      this.layouts.set(id, { keys: names, ids: links.map((link) => link?.id) });
    }
  }

  /** The ids of what an object referred to, by key or, in a list, by position. */
  childrenOf(id: number): Map<unknown, number | undefined> {
    const { keys = [], ids = [] } = this.layouts.get(id) ?? {};
    return new Map(ids.map((child, i) => [keys.length > 0 ? keys[i] : i, child]));
  }

  /** For each id, the only object that referred to it, or nothing if there were several. */
  holders(): Map<number, number | undefined> {
    const holders = new Map<number, number | undefined>();
    for (const [id, { ids }] of this.layouts) {
      for (const child of ids) {
        if (child !== undefined) holders.set(child, holders.has(child) ? undefined : id);
      }
    }
    return holders;
  }
}
