import { NO_KEYS, type WorldNode } from "../../shared/world/node.js";
import type { Contents } from "../graph/restore.js";
import type { Constants } from "./constants.js";
import type { LiveNodes, LiveRef } from "./live-nodes.js";
import { isTooWide, placeWorld, type Placed } from "./places.js";

/** A join looks no further than this into the world for what it has added. */
export const MOST_WATCHED = 4000;

/** The objects nearest the room as they were before a join, for finding what it adds to them. */
export class JoinWatch {
  private readonly watched: Placed[];
  /** What the widest collections held. To search them is far quicker than to index them. */
  private readonly wide = new Set<Contents>();

  constructor(
    private readonly nodes: LiveNodes,
    constants: Constants,
  ) {
    const get = (id: number): WorldNode | undefined => {
      const ref = nodes.refs[id] as LiveRef | undefined;
      if (!ref || !isTooWide(ref.contents.values.length)) return nodes.get(id);
      this.wide.add(ref.contents);
      return { type: ref.adapter.type, keys: NO_KEYS, values: [] };
    };
    const countsUnread = (id: number): boolean =>
      id in nodes.refs && constants.nameOf(nodes.refs[id].object) === undefined;
    const placed = [...placeWorld({ get }, { most: MOST_WATCHED, countsUnread }).values()];
    this.watched = placed.filter(
      ({ id, isEntered }) => isEntered && !this.wide.has(nodes.refs[id].contents),
    );
  }

  /** Those that hold something else by now. The others lead to nothing new. */
  changed(): { ref: LiveRef; place: number }[] {
    const all = this.watched.map(({ id, place }) => ({ ref: this.nodes.refs[id], place }));
    return all.filter(({ ref }) => ref.hasChanged);
  }

  had(object: unknown): boolean {
    const holdsIt = ({ keys, values }: Contents): boolean =>
      values.includes(object) || keys.includes(object);
    return this.nodes.has(object) || [...this.wide].some(holdsIt);
  }
}
