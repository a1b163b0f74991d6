import { DoOverError } from "../../shared/errors.js";
import { MessageReader, type SentMessage } from "../../shared/playback/messages.js";
import { RestorePoints } from "../../shared/playback/restore-points.js";
import type { Marker } from "../../shared/protocol.js";
import type { TapePart } from "../../shared/tape/entries.js";
import type { TapeHeader } from "../../shared/tape/facts.js";
import type { TapeFile } from "../../shared/tape/file.js";
import { markersOf } from "../../shared/tape/info.js";
import { Cursor, type Moved } from "../../shared/timeline/cursor.js";
import type { Timeline } from "../../shared/timeline/timeline.js";
import { ROOT, valueAt, type World } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import type { RebuildOptions, Rebuilder } from "../rebuild/rebuilder.js";
import type { Awaitable } from "../scheduling/task.js";
import type { HistoryContext } from "./context.js";
import type { Frame, History } from "./history.js";
import { TapeRebuild } from "./tape-rebuild.js";

/** A loaded tape, shown in objects of this room's own. */
export class TapeHistory implements History {
  readonly resolver: Rebuilder;
  readonly markers: Marker[];
  private readonly timeline: Timeline<TapePart>;
  private readonly cursor: Cursor<TapePart>;
  readonly rebuild: TapeRebuild;
  private readonly messages: MessageReader;
  /** Unset if every tick is one. */
  private readonly restorePoints: RestorePoints | undefined;

  private constructor(
    context: HistoryContext,
    own: Journal,
    private readonly file: TapeFile,
    readonly take: number,
    tape: Pick<RebuildOptions, "first" | "last" | "recordedBy">,
  ) {
    this.timeline = file.timeline(take);
    this.cursor = new Cursor(this.timeline);
    if ("restorePointMs" in file.contents.header)
      this.restorePoints = RestorePoints.of(file, this.take);
    this.markers = markersOf(file, take);
    this.messages = new MessageReader(file, take);
    this.rebuild = new TapeRebuild(
      context,
      own,
      { ...tape, beginsWithRoom: beginsWithRoom(file, take, tape.first) },
      this.tapeId,
    );
    this.resolver = this.rebuild.resolver;
    this.resolver.planFor(tape.first, "all");
  }

  /**
   * Reads both ends of a tape. What it returns checks them against today's classes, changing nothing.
   * `isOwn` says that the room's own journal recorded the tape.
   */
  static async prepare(
    context: HistoryContext,
    file: TapeFile,
    take = file.lastTake,
  ): Promise<(own: Journal, isOwn?: boolean) => TapeHistory> {
    checkSameKind(file.contents.header, context.runtime.describe());
    const timeline = file.timeline(take);
    const [first, last] = [new Cursor(timeline), new Cursor(timeline)];
    await file.seek(last, timeline.last.toTick);
    await file.seek(first, timeline.parts[0].fromTick);
    return (own, isOwn = false) => {
      const loaded = new TapeHistory(context, own, file, take, {
        first: first.world,
        last: last.world,
        recordedBy: !isOwn ? "other" : file.contents.header.continues ? "continued" : "own",
      });
      loaded.rebuild.checkClasses();
      return loaded;
    };
  }

  get tapeId(): string {
    return this.file.contents.header.id;
  }

  get isDiscarded(): boolean {
    return this.take !== this.file.lastTake;
  }

  /** The last tick that this take shares with the one that survived. */
  get sharedUntil(): number {
    return this.file.survivesUntil(this.take);
  }

  get headTick(): number {
    return this.timeline.last.toTick;
  }

  get headMs(): number {
    return this.timeline.last.toMs;
  }

  get oldestTick(): number {
    return this.timeline.parts[0].fromTick;
  }

  get oldestMs(): number {
    return this.timeline.parts[0].fromMs;
  }

  tickAt(timeMs: number): Promise<number> {
    return this.file.tickAt(timeMs, this.take);
  }

  timeAt(tick: number): Promise<number> {
    return this.file.timeAt(tick, this.take);
  }

  clamp(tick: number): number {
    return this.timeline.clamp(tick);
  }

  restorePointBefore(tick: number): Awaitable<number> {
    return this.restorePoints?.before(tick) ?? tick;
  }

  restorePointAfter(tick: number): Awaitable<number> {
    const points = this.restorePoints;
    return points?.after(tick).then((found) => found ?? points.before(tick)) ?? tick;
  }

  frameAt(tick: number): Awaitable<Frame> {
    const { cursor, file } = this;
    const frame = (moved: Moved): Frame => ({
      tick,
      timeMs: cursor.timeMs,
      world: cursor.world,
      moved,
      rebuild: this.rebuild,
    });
    const moved = file.seekNow(cursor, tick);
    return moved ? frame(moved) : file.seek(cursor, tick).then(frame);
  }

  messagesIn(fromTick: number, toTick: number): Awaitable<SentMessage[]> {
    return this.messages.between(fromTick, toTick);
  }

  /** Throws unless a match can go on from the tick that is shown. */
  checkWhole(tick: number): void {
    this.rebuild.checkClasses();
    checkBarriers(this.file, this.take, tick);
    this.rebuild.checkWhole(this.cursor.world, tick);
  }
}

/** Throws unless a match could go on from a tape in such a room or loop. */
export function checkSameKind(
  header: TapeHeader,
  here: Pick<TapeHeader, "kind" | "roomName">,
): void {
  const otherGame =
    header.roomName !== undefined &&
    here.roomName !== undefined &&
    header.roomName !== here.roomName;
  if (header.kind === here.kind && !otherGame && !header.public) return;
  const what = header.public
    ? "is a public copy, which lacks the private state"
    : otherGame
      ? `is of a "${header.roomName}" room, not "${here.roomName}"`
      : `was not recorded by a ${here.kind === "room" ? "room" : "Recording"}`;
  throw new DoOverError("wrong_tape", `Tape ${header.id} ${what}. Open it with \`doover view\`.`);
}

/** Whether a take's first tick is the world as `onCreate` left it. An older tape does not say so itself. */
export function beginsWithRoom(file: TapeFile, take: number, first: World): boolean {
  const { parent, setup } = file.contents.header;
  if (file.timeline(take).parts[0].fromTick > 0) return false;
  if (first.get(ROOT.id)?.type.origins) return true;
  const isLate = (setup as { late?: unknown } | undefined)?.late === true;
  return !parent && !isLate && valueAt(first, ["match", "originMs"]) === 0;
}

/** Every barrier on the tape must lie behind the position, also one that was set in a later take. */
export function checkBarriers(file: TapeFile, take: number, tick: number): void {
  const barriers = file.contents.facts.flatMap((fact) =>
    fact.kind === "marker" && fact.barrier ? [fact] : [],
  );
  // A `redo` copies barriers into its own take, so each is known by its tick.
  const behind = new Set(
    barriers
      .filter((one) => one.tick <= Math.min(tick, file.survivesUntil(one.take, take)))
      .map((one) => one.tick),
  );
  const barrier = barriers.findLast((one) => !behind.has(one.tick));
  if (!barrier) return;
  const where = `"${barrier.label}" (tick ${barrier.tick})`;
  throw new DoOverError(
    "barrier",
    barrier.take > take
      ? `No match can go on from take ${take}, which was discarded before ${where}.`
      : `No match can go on from before ${where}. Seek to there or later.`,
  );
}
