import { Ref, nodeOf, valueAt, type World, type WorldNode } from "../world/node.js";

const SEES = 1;

/** What one player's views were granted at one tick: the custom tags on each object that they see. */
export class PlayerGrants {
  private granted = new Map<number, number>();
  private views = "";
  private grants: WorldNode | undefined;

  /** With no identity, nothing is ever granted. */
  constructor(private readonly identity: string | undefined) {}

  /** The mask of custom tags on an object, or undefined when it is not seen. */
  tagsOn(id: number): number | undefined {
    return this.granted.get(id);
  }

  /** Reads the seats and grants of a world, and says whether anything may have changed. */
  update(world: World): boolean {
    if (this.identity === undefined) return false;
    const seats = nodeOf(world, valueAt(world, ["room", "seats"]));
    const views = new Set<string>();
    for (const seat of seats?.values ?? []) {
      if (!(seat instanceof Ref) || valueAt(world, ["identity"], seat) !== this.identity) continue;
      const view = valueAt(world, ["view"], seat);
      if (typeof view === "number") views.add(String(view));
    }
    const grants = views.size > 0 ? nodeOf(world, valueAt(world, ["room", "grants"])) : undefined;
    if (grants === this.grants && [...views].join() === this.views) return false;
    this.grants = grants;
    this.views = [...views].join();
    this.granted = new Map();
    grants?.keys.forEach((key, i) => {
      const triples = grants.values[i];
      if (!(key instanceof Ref) || typeof triples !== "string") return;
      for (const triple of triples.split(" ")) {
        const [view, flags, tags] = triple.split(":");
        if (!views.has(view) || !(Number(flags) & SEES)) continue;
        this.granted.set(key.id, (this.granted.get(key.id) ?? 0) | Number(tags));
      }
    });
    return true;
  }
}
