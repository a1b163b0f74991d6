import type { SentMessage } from "../../shared/playback/messages.js";
import type { Marker } from "../../shared/protocol.js";
import type { Moved } from "../../shared/timeline/cursor.js";
import type { World } from "../../shared/world/node.js";
import type { Resolver } from "../graph/restore.js";
import type { Awaitable } from "../scheduling/task.js";
import type { TapeRebuild } from "./tape-rebuild.js";

/** A stretch of history that can be shown in the live world: the match's own, or a loaded tape. */
export interface History {
  readonly tapeId: string | null;
  readonly take: number;
  readonly headTick: number;
  readonly headMs: number;
  readonly oldestTick: number;
  readonly oldestMs: number;
  readonly markers: readonly Marker[];
  readonly resolver: Resolver;
  /** The last tick at or before a match time. */
  tickAt(timeMs: number): Awaitable<number>;
  timeAt(tick: number): Awaitable<number>;
  /** The closest tick that is held. */
  clamp(tick: number): number;
  /** The last tick up to this one that can be committed. */
  restorePointBefore?(tick: number): Awaitable<number>;
  /** The first from this tick on, or else the last that there is. */
  restorePointAfter?(tick: number): Awaitable<number>;
  frameAt(tick: number): Awaitable<Frame>;
  /** What the room sent on the way to some ticks. What it sent after the head counts as the head's. */
  messagesIn?(fromTick: number, toTick: number): Awaitable<SentMessage[]>;
}

/** A recorded world, good until the history's next frame. */
export interface Frame {
  readonly tick: number;
  readonly timeMs: number;
  readonly world: World;
  /** What differs from the history's last frame. */
  readonly moved: Moved;
  /** Set if another journal recorded it. It then finds the live objects, in place of the history's resolver. */
  readonly rebuild?: TapeRebuild | undefined;
}
