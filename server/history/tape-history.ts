import { DoOverError } from "../../shared/errors.js";
import type { Marker, TapeSummary } from "../../shared/protocol.js";
import { foldLabel } from "../../shared/suggest.js";
import type { TapePart } from "../../shared/tape/entries.js";
import { TapeFile } from "../../shared/tape/file.js";
import { markersOf, summaryOf } from "../../shared/tape/info.js";
import { Cursor, type Moved } from "../../shared/timeline/cursor.js";
import type { Timeline } from "../../shared/timeline/timeline.js";
import { valueAt } from "../../shared/world/node.js";
import { ClassRegistry } from "../rebuild/class-registry.js";
import type { Journal } from "../graph/journal.js";
import { Rebuilder, type StandIns, type RebuildOptions } from "../rebuild/rebuilder.js";
import { MatchTimer } from "../time/timer.js";
import type { TapeStore } from "../stores/store.js";
import type { MatchContext } from "../control/match-context.js";
import type { Frame, History } from "./history.js";
import type { Awaitable } from "../scheduling/task.js";

export type MayRead = (tape: TapeSummary) => Awaitable<boolean>;

const MOST_LISTED = 20;

const listed = (items: string[]): string =>
  items.slice(0, MOST_LISTED).join("; ") +
  (items.length > MOST_LISTED ? `; and ${items.length - MOST_LISTED} more` : "");

export async function readableTapes(store: TapeStore, mayRead: MayRead): Promise<TapeSummary[]> {
  const readable: TapeSummary[] = [];
  for (const tape of await store.list()) if (await mayRead(tape)) readable.push(tape);
  return readable;
}

/** Opens a tape by its id or, failing that, the newest with that name. */
export async function openReadable(
  store: TapeStore,
  id: string,
  mayRead: MayRead,
): Promise<TapeFile> {
  let source;
  try {
    source = await store.open(id);
  } catch (error) {
    if (!(error instanceof DoOverError) || error.code === "store_failed") throw error;
    const isNamed = ({ name }: TapeSummary): boolean =>
      name !== null && foldLabel(name) === foldLabel(id);
    const named = (await readableTapes(store, mayRead)).find(isNamed);
    if (!named)
      throw new DoOverError(
        "no_tape",
        `There is no tape "${id}". \`list\` shows those that you can load.`,
      );
    source = await store.open(named.id);
  }
  const file = await TapeFile.open(source);
  if (await mayRead(summaryOf(file))) return file;
  throw new DoOverError(
    "unauthorized",
    `You may not load the tape "${id}". \`list\` shows those that you can.`,
  );
}

function classesIn(journal: Journal): object[] {
  const entered = [...journal.trackers.live].filter(
    (tracker) => tracker.adapter.type.kind !== "opaque",
  );
  return entered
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

  private constructor(
    context: MatchContext,
    own: Journal,
    private readonly file: TapeFile,
    tape: Pick<RebuildOptions, "first" | "last" | "sameIds">,
  ) {
    const { runtime, settings, clock } = context;
    this.timeline = file.timeline();
    this.cursor = new Cursor(this.timeline);
    this.markers = markersOf(file);
    this.classes = new ClassRegistry([
      ...settings.classes,
      ...(runtime.classes?.() ?? []),
      ...classesIn(own),
      MatchTimer,
    ]);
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
      beginsLater: valueAt(tape.first, ["match", "originMs"]) !== 0 && clock.state.originMs === 0,
      ...tape,
    });
  }

  /**
   * Reads both ends of a tape. What it returns checks them against today's classes, changing nothing.
   * `sameIds` says that the room's own journal recorded the tape.
   */
  static async prepare(
    context: MatchContext,
    file: TapeFile,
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
    const timeline = file.timeline();
    const [first, last] = [new Cursor(timeline), new Cursor(timeline)];
    await file.seek(last, timeline.last.toTick);
    await file.seek(first, timeline.parts[0].fromTick);
    return (own, sameIds = false) => {
      const loaded = new TapeHistory(context, own, file, {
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

  get take(): number {
    return this.file.lastTake;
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
    return this.file.tickAt(timeMs);
  }

  timeAt(tick: number): Promise<number> {
    return this.file.timeAt(tick);
  }

  clamp(tick: number): number {
    return this.timeline.clamp(tick);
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

  /** Throws unless a match can go on from the tick that is shown. */
  checkWhole(tick: number): void {
    this.checkClasses();
    const barrier = this.file.contents.facts.findLast(
      (fact) => fact.kind === "marker" && fact.barrier && fact.tick > tick,
    );
    if (barrier?.kind === "marker") {
      throw new DoOverError(
        "barrier",
        `No match can go on from before "${barrier.label}" (tick ${barrier.tick}). Seek to there or later.`,
      );
    }
    const { problems } = this.resolver;
    if (problems.length === 0) return;
    throw new DoOverError(
      "cannot_rebuild",
      `A match cannot go on from tick ${tick}, because these cannot be rebuilt: ${listed(problems)}. A tape cannot hold closures: use \`after\` and \`every\` for timers.`,
    );
  }

  private checkClasses(): void {
    const differences = [...this.classes.differences];
    if (differences.length === 0) return;
    const message = `Tape ${this.tapeId} is from game code that differs in more than added or removed fields: ${listed(differences)}.`;
    throw new DoOverError("wrong_tape", message);
  }
}
