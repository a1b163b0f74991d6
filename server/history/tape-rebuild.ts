import { DoOverError } from "../../shared/errors.js";
import type { World } from "../../shared/world/node.js";
import type { Journal } from "../graph/journal.js";
import { dataAt } from "../graph/opaque.js";
import type { Substitute } from "../graph/restore.js";
import { ClassRegistry } from "../rebuild/class-registry.js";
import { classOf } from "../rebuild/code.js";
import type { Origins } from "../rebuild/origins.js";
import { Rebuilder, type RebuildOptions } from "../rebuild/rebuilder.js";
import type { StandIns } from "../rebuild/stand-ins.js";
import { MatchTimer } from "../time/timer.js";
import type { HistoryContext } from "./context.js";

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

/** Rebuilds worlds that were recorded elsewhere in this room's objects, and says whether a match can go on from one. */
export class TapeRebuild {
  readonly resolver: Rebuilder;
  private readonly classes: ClassRegistry;

  constructor(
    private readonly context: HistoryContext,
    own: Journal,
    tape: Pick<RebuildOptions, "first" | "last" | "recordedBy" | "beginsWithRoom">,
    private readonly tapeId: string,
    /** Its worlds are shown in a scrub, where the runtime passes the seats on itself. */
    isOwnPast = false,
  ) {
    const { runtime, settings, clock, origins, slices, reporter } = context;
    this.classes = new ClassRegistry(
      [...settings.classes, ...(runtime.classes?.() ?? []), ...classesIn(own, origins), MatchTimer],
      own.classifier.model,
    );

    const standInsFor = (world: World): StandIns => {
      const standIns = runtime.standInsFor?.(world, { keepsSessions: isOwnPast }) ?? {
        renames: new Map(),
        byId: new Map(),
        byName: new Map(),
      };
      standIns.byName.set("MatchClock", clock);
      for (const id of isOwnPast ? standIns.byId.keys() : [])
        if (own.trackers.withId(id)) standIns.byId.delete(id);
      return standIns;
    };
    this.resolver = new Rebuilder({
      own,
      classes: this.classes,
      standInsFor,
      target: runtime.timerOwner,
      origins,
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

  checkClasses(): void {
    const differences = [...this.classes.differences];
    if (differences.length === 0) return;
    const message = `Tape ${this.tapeId} is from game code that differs in more than added or removed fields: ${listed(differences)}.`;
    throw new DoOverError("wrong_tape", message);
  }

  /** Throws unless all of the world that was last planned can be rebuilt. `advice` is a further way on. */
  checkPlan(tick: number, advice = ""): void {
    this.checkClasses();
    const { problems } = this.resolver;
    if (problems.length === 0) return;
    const closures = problems.some((problem) => problem.includes("(function"))
      ? " A tape cannot hold closures: use `after` and `every` for timers, and list other functions in `classes`."
      : "";
    throw cannotGoOn(tick, `these cannot be rebuilt: ${listed(problems)}.${closures}${advice}`);
  }

  /** Throws unless the live objects, to which `world` has been written, equal it. */
  checkWhole(world: World, tick: number, substitute?: Substitute): void {
    this.checkPlan(tick);
    const mismatches = this.resolver.mismatches(world, substitute);
    if (mismatches.length === 0) return;
    throw cannotGoOn(
      tick,
      `the rebuilt world differs from the tape at: ${listed(mismatches)}. Cancel to get the room back as it was.`,
    );
  }

  /** The rebuilt world is about to be played on. */
  goLive(): void {
    this.resolver.goLive();
    const { gaps } = this.resolver;
    if (gaps.length === 0) return;
    const message = `The tape does not hold ${gaps.slice(0, MOST_LISTED).join(", ")}. This room's own values stay there, where it has any.`;
    this.context.reporter.fault(new DoOverError("not_rewound", message), "warn");
  }
}

export const cannotGoOn = (tick: number, why: string): DoOverError =>
  new DoOverError("cannot_rebuild", `A match cannot go on from tick ${tick}, because ${why}`);
