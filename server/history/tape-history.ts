import { DoOverError } from "../../shared/errors.js";
import { MessageReader, type SentMessage } from "../../shared/playback/messages.js";
import { RestorePoints } from "../../shared/playback/restore-points.js";
import type { Marker } from "../../shared/protocol.js";
import type { TapePart } from "../../shared/tape/entries.js";
import type { TapeFile } from "../../shared/tape/file.js";
import { markersOf } from "../../shared/tape/info.js";
import { Cursor, type Moved } from "../../shared/timeline/cursor.js";
import type { Timeline } from "../../shared/timeline/timeline.js";
import { ROOT, valueAt } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import { dataAt } from "../graph/opaque.js";
import { ClassRegistry } from "../rebuild/class-registry.js";
import { classOf } from "../rebuild/code.js";
import type { Origins } from "../rebuild/origins.js";
import { Rebuilder, type RebuildOptions } from "../rebuild/rebuilder.js";
import type { StandIns } from "../rebuild/stand-ins.js";
import type { Awaitable } from "../scheduling/task.js";
import { MatchTimer } from "../time/timer.js";
import type { HistoryContext } from "./context.js";
import type { Frame, History } from "./history.js";

const MOST_LISTED = 20;

const listed = (items: string[]): string =>
  items.slice(0, MOST_LISTED).join("; ") +
  (items.length > MOST_LISTED ? `; and ${items.length - MOST_LISTED} more` : "");

/** The classes that the room has instances of, or was created with. */
function classesIn(journal: Journal, origins: Origins): object[] {
  const made = [...origins.all()].map(({ held, adapter }) => ({ object: held.deref(), adapter }));
  return [...journal.trackers.live, ...made]
    .filter(({ object, adapter }) => object && adapter.type.kind !== "opaque")
    .map(({ object }) => Object.getPrototypeOf(object)?.constructor as object)
    .filter(Boolean);
}

/** A loaded tape, shown in objects of this room's own. */
export class TapeHistory implements History {
  readonly resolver: Rebuilder;
  readonly markers: Marker[];
  private readonly timeline: Timeline<TapePart>;
  private readonly cursor: Cursor<TapePart>;
  private readonly classes: ClassRegistry;
  private readonly messages: MessageReader;
  /** Unset if every tick is one. */
  private readonly restorePoints: RestorePoints | undefined;

  private constructor(
    context: HistoryContext,
    own: Journal,
    private readonly file: TapeFile,
    readonly take: number,
    tape: Pick<RebuildOptions, "first" | "last" | "sameIds">,
  ) {
    const { runtime, settings, clock, origins, slices, reporter } = context;
    this.timeline = file.timeline(take);
    this.cursor = new Cursor(this.timeline);
    if ("restorePointMs" in file.contents.header)
      this.restorePoints = RestorePoints.of(file, this.take);
    this.markers = markersOf(file, take);
    this.messages = new MessageReader(file, take);
    this.classes = new ClassRegistry(
      [...settings.classes, ...(runtime.classes?.() ?? []), ...classesIn(own, origins), MatchTimer],
      own.classifier.model,
    );
    const standInsFor = (world: Frame["world"]): StandIns => {
      const standIns = runtime.standInsFor?.(world) ?? {
        renames: new Map(),
        byId: new Map(),
        byName: new Map(),
      };
      standIns.byName.set("MatchClock", clock);
      return standIns;
    };
    this.resolver = new Rebuilder({
      own,
      classes: this.classes,
      standInsFor,
      target: runtime.timerOwner,
      origins,
      beginsWithRoom: this.beginsWithRoom(tape.first),
      isManaged: (object) => slices.owns(object),
      isNumbered: (object) =>
        slices.libraries.size > 0 &&
        typeof dataAt(object, "id") === "number" &&
        settings.classes.includes(classOf(object) as object),
      onInertCall: (path) => {
        const message = `${path} was called, but it is a closure that the tape did not hold, and it does nothing.`;
        reporter.fault(new DoOverError("not_rewound", message), "warn");
      },
      ...tape,
    });
  }

  /**
   * Reads both ends of a tape. What it returns checks them against today's classes, changing nothing.
   * `sameIds` says that the room's own journal recorded the tape.
   */
  static async prepare(
    context: HistoryContext,
    file: TapeFile,
    take = file.lastTake,
  ): Promise<(own: Journal, sameIds?: boolean) => TapeHistory> {
    const { header } = file.contents;
    const here = context.runtime.describe();
    const otherGame =
      header.roomName !== undefined &&
      here.roomName !== undefined &&
      header.roomName !== here.roomName;
    if (header.kind !== here.kind || otherGame || header.public) {
      const what = header.public
        ? "is a public copy, which lacks the private state"
        : otherGame
          ? `is of a "${header.roomName}" room, not "${here.roomName}"`
          : `was not recorded by a ${here.kind === "room" ? "room" : "Recording"}`;
      throw new DoOverError(
        "wrong_tape",
        `Tape ${header.id} ${what}. Open it with \`doover view\`.`,
      );
    }
    const timeline = file.timeline(take);
    const [first, last] = [new Cursor(timeline), new Cursor(timeline)];
    await file.seek(last, timeline.last.toTick);
    await file.seek(first, timeline.parts[0].fromTick);
    return (own, sameIds = false) => {
      const loaded = new TapeHistory(context, own, file, take, {
        first: first.world,
        last: last.world,
        sameIds,
      });
      loaded.checkClasses();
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
    });
    const moved = file.seekNow(cursor, tick);
    return moved ? frame(moved) : file.seek(cursor, tick).then(frame);
  }

  messagesIn(fromTick: number, toTick: number): Awaitable<SentMessage[]> {
    return this.messages.between(fromTick, toTick);
  }

  /** Throws unless a match can go on from the tick that is shown. */
  checkWhole(tick: number): void {
    this.checkClasses();
    this.checkBarriers(tick);
    const refuse = (why: string): never => {
      throw new DoOverError(
        "cannot_rebuild",
        `A match cannot go on from tick ${tick}, because ${why}`,
      );
    };
    const { problems } = this.resolver;
    if (problems.length > 0) {
      const advice = problems.some((problem) => problem.includes("(function"))
        ? " A tape cannot hold closures: use `after` and `every` for timers, and list other functions in `classes`."
        : "";
      refuse(`these cannot be rebuilt: ${listed(problems)}.${advice}`);
    }
    const mismatches = this.resolver.mismatches(this.cursor.world);
    if (mismatches.length > 0)
      refuse(
        `the rebuilt world differs from the tape at: ${listed(mismatches)}. Cancel to get the room back as it was.`,
      );
  }

  /** Whether the first tick is the world as `onCreate` left it. An older tape does not say so itself. */
  private beginsWithRoom(first: Frame["world"]): boolean {
    const { parent, setup } = this.file.contents.header;
    if (this.oldestTick > 0) return false;
    if (first.get(ROOT.id)?.type.origins) return true;
    const isLate = (setup as { late?: unknown } | undefined)?.late === true;
    return !parent && !isLate && valueAt(first, ["match", "originMs"]) === 0;
  }

  /** Every barrier on the tape must lie behind the position, also one that was set in a later take. */
  private checkBarriers(tick: number): void {
    const { file, take } = this;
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

  private checkClasses(): void {
    const differences = [...this.classes.differences];
    if (differences.length === 0) return;
    const message = `Tape ${this.tapeId} is from game code that differs in more than added or removed fields: ${listed(differences)}.`;
    throw new DoOverError("wrong_tape", message);
  }
}
