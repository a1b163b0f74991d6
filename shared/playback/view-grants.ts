import { Ref, nodeOf, valueAt, type World, type WorldNode } from "../world/node.js";

const SEES = 1;

/** The session that has a player's seat, and the numbers of their views. */
export function seatOf(
  world: World,
  identity: string,
): { sessionId: string | undefined; views: number[] } {
  const seats = nodeOf(world, valueAt(world, ["room", "seats"]));
  const views: number[] = [];
  let sessionId: string | undefined;
  for (const [i, seat] of seats?.values.entries() ?? []) {
    if (!(seat instanceof Ref) || valueAt(world, ["identity"], seat) !== identity) continue;
    // One who has reloaded the page also has a seat that is being held.
    if (sessionId === undefined || valueAt(world, ["dropped"], seat) !== true)
      sessionId = String(seats?.keys[i]);
    const view = valueAt(world, ["view"], seat);
    if (typeof view === "number") views.push(view);
  }
  return { sessionId, views };
}

/** The custom tags that a text of `view:flags:tags` triples gives some views, or null if none sees the object. */
function tagsIn(triples: string, views: number[]): number | null {
  let tags: number | null = null;
  for (const view of views) {
    const start = triples.startsWith(`${view}:`) ? 0 : triples.indexOf(` ${view}:`) + 1 || -1;
    if (start < 0) continue;
    const [, flags, mask] = triples
      .slice(start, start + 40)
      .split(/[: ]/, 3)
      .map(Number);
    if (flags & SEES) tags = (tags ?? 0) | mask;
  }
  return tags;
}

/** What one player's views were granted at one tick: the custom tags on each object that they see. */
export class PlayerGrants {
  /** The session that has their seat, if they have one. */
  sessionId: string | undefined;
  private granted = new Map<number, number>();
  private views = "";
  /** What each text of grants gives those views. Few of the texts change from tick to tick. */
  private readonly tagsByText = new Map<string, number | null>();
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
    const hadSession = this.sessionId;
    const { sessionId, views } = seatOf(world, this.identity);
    this.sessionId = sessionId;
    const grants = views.length > 0 ? nodeOf(world, valueAt(world, ["room", "grants"])) : undefined;
    if (grants === this.grants && views.join() === this.views) return this.sessionId !== hadSession;
    this.grants = grants;
    if (views.join() !== this.views) this.tagsByText.clear();
    this.views = views.join();
    this.granted = new Map();
    if (this.tagsByText.size > (grants?.keys.length ?? 0) * 2) this.tagsByText.clear();
    grants?.keys.forEach((key, i) => {
      const triples = grants.values[i];
      if (!(key instanceof Ref) || typeof triples !== "string") return;
      let tags = this.tagsByText.get(triples);
      if (tags === undefined) this.tagsByText.set(triples, (tags = tagsIn(triples, views)));
      if (tags !== null) this.granted.set(key.id, tags);
    });
    return true;
  }
}
