import type { Journal } from "../../graph/journal.js";
import { skippedIn } from "../../graph/diagnostics.js";
import type { Tracker } from "../../graph/tracker.js";
import type { Findings, Journaled, Skipped } from "./types.js";

function countFrom(top: Tracker): number {
  const found = new Set([top]);
  for (const tracker of found) for (const child of tracker.children()) found.add(child);
  return [...found].filter(({ adapter }) => adapter.type.kind !== "opaque").length;
}

/** What is journaled and what is not, over all the times that it has looked. */
export class Inventory {
  private readonly journaled = new Map<string, Journaled>();
  private readonly skipped = new Map<string, Skipped>();

  add(journal: Journal): void {
    const { root } = journal;
    for (const skipped of skippedIn(journal)) this.skipped.set(skipped.path, skipped);
    for (const part of ["world", "slices"]) {
      const owner = root.links?.[root.keys.indexOf(part)];
      owner?.keys.forEach((key, i) => {
        const link = owner.links?.[i];
        const path = part === "world" ? String(key) : `slices.${String(key)}`;
        const isHeld = link?.adapter.type.kind === "opaque";
        const value = isHeld ? link.object : owner.valueAt(i);
        if (isHeld && (typeof value === "object" || typeof value === "function")) return;
        const type = link && !isHeld ? link.adapter.type.name : typeof value;
        const objects = Math.max(
          link ? countFrom(link) : 0,
          this.journaled.get(path)?.objects ?? 0,
        );
        this.journaled.set(path, { path, type, objects });
      });
    }
  }

  /** An excluded field is not in the world at all, so only the options know of it. */
  lists(excluded: readonly unknown[]): Pick<Findings, "journaled" | "skipped"> {
    for (const path of excluded) {
      if (typeof path !== "string" || this.skipped.has(path)) continue;
      this.skipped.set(path, { path, type: "", reason: "excluded" });
    }
    return { journaled: [...this.journaled.values()], skipped: [...this.skipped.values()] };
  }
}
