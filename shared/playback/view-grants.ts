import { Ref, nodeOf, valueAt, type World, type WorldNode } from "../world/node.js";

const SEES = 1;

/** What one player's views were granted at one tick: the custom tags on each object that they see. */
export class PlayerGrants {
  /** The session that has their seat, if they have one. */
  sessionId: string | undefined;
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
    const hadSession = this.sessionId;
    this.sessionId = undefined;
    for (const [i, seat] of seats?.values.entries() ?? []) {
      if (!(seat instanceof Ref) || valueAt(world, ["identity"], seat) !== this.identity) continue;
      // One who has reloaded the page also has a seat that is being held.
      if (this.sessionId === undefined || valueAt(world, ["dropped"], seat) !== true)
        this.sessionId = String(seats?.keys[i]);
      const view = valueAt(world, ["view"], seat);
      if (typeof view === "number") views.add(`${view}:`);
    }
    const grants = views.size > 0 ? nodeOf(world, valueAt(world, ["room", "grants"])) : undefined;
    if (grants === this.grants && [...views].join() === this.views)
      return this.sessionId !== hadSession;
    this.grants = grants;
    this.views = [...views].join();
    this.granted = new Map();
    for (const view of views) {
      const spaced = ` ${view}`;
      grants?.keys.forEach((key, i) => {
        const triples = grants.values[i];
        if (!(key instanceof Ref) || typeof triples !== "string") return;
        // With many views the text is long, and only one triple of it matters here.
        const start = triples.startsWith(view) ? 0 : triples.indexOf(spaced) + 1 || -1;
        if (start < 0) return;
        const flagsAt = start + view.length;
        if (!(parseInt(triples.slice(flagsAt, flagsAt + 4)) & SEES)) return;
        const tagsAt = triples.indexOf(":", flagsAt) + 1;
        const tags = parseInt(triples.slice(tagsAt, tagsAt + 12));
        this.granted.set(key.id, (this.granted.get(key.id) ?? 0) | tags);
      });
    }
    return true;
  }
}
