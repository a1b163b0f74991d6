import type { Classes } from "./classes.js";
import { Feed, type FeedSetup } from "./feed.js";
import type { Dialect } from "./frames.js";
import type { Spectator } from "./spectator.js";
import { WireIds } from "./wire-ids.js";
import { WireState } from "./wire-state.js";

export type SpectatorFeed = Feed<Spectator>;

/** The spectators who may see the same. Those of them who are at one position are on one feed. */
export class Audience {
  readonly feeds = new Set<SpectatorFeed>();
  private readonly feedsByMember = new Map<Spectator, SpectatorFeed>();
  private readonly ids = new WireIds();

  constructor(
    readonly setup: FeedSetup,
    private readonly classes: Classes | undefined,
    private readonly dialect: Dialect,
  ) {}

  /** Nothing once they have left. */
  feedOf(spectator: Spectator): SpectatorFeed | undefined {
    return this.feedsByMember.get(spectator);
  }

  add(spectator: Spectator): SpectatorFeed {
    const { classes, dialect, ids } = this;
    return this.put(
      spectator,
      new Feed(this.setup, classes && new WireState(classes, dialect, ids)),
    );
  }

  remove(spectator: Spectator): void {
    const feed = this.feedOf(spectator);
    this.feedsByMember.delete(spectator);
    feed?.members.delete(spectator);
    if (feed?.members.size === 0) this.feeds.delete(feed);
  }

  /** A feed that nobody else is on, so that moving it is not noticed. */
  isolate(spectator: Spectator): SpectatorFeed | undefined {
    const feed = this.feedOf(spectator);
    return feed && feed.members.size > 1 ? this.put(spectator, feed.fork()) : feed;
  }

  /** Makes one of the feeds that have come to the same position. */
  merge(): void {
    const byKey = new Map<string, SpectatorFeed>();
    for (const feed of this.feeds) {
      if (feed.isBusy) continue;
      const { key } = feed;
      const first = byKey.get(key);
      if (!first) byKey.set(key, feed);
      else for (const member of feed.members) this.put(member, first);
    }
    if (this.ids.wantsSweep)
      this.ids.sweep([...this.feeds].flatMap(({ state }) => [...(state?.nodes.values() ?? [])]));
  }

  private put(spectator: Spectator, feed: SpectatorFeed): SpectatorFeed {
    this.remove(spectator);
    this.feeds.add(feed);
    this.feedsByMember.set(spectator, feed);
    feed.members.add(spectator);
    return feed;
  }
}
