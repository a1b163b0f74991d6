import type { Warning } from "../../shared/protocol.js";
import { valueAt } from "../../shared/world/node.js";
import { REDACTED } from "../../shared/world/plain.js";
import type { Answer } from "../colyseus/inputs/types.js";
import { seatsIn } from "../colyseus/players/seat-matcher.js";
import { listingOf, type ListingState } from "../colyseus/room/room-listing.js";
import { restoreFrame } from "../control/restore-frame.js";
import { planWrites } from "../graph/restore.js";
import { beginsWithRoom } from "../history/tape-history.js";
import { TapeRebuild, cannotGoOn } from "../history/tape-rebuild.js";
import { describeDivergence } from "../replay/describe.js";
import { checkSameGame, clockValue } from "../replay/tape/first-tick.js";
import { beginsLate, createAsRecorded } from "../replay/tape/opening.js";
import { RecordedExternals } from "../replay/tape/recorded-externals.js";
import { ReplayedPlayers } from "../replay/tape/replayed-players.js";
import { Replayer } from "../replay/tape/replayer.js";
import { flushMicrotasks } from "../scheduling/flush-microtasks.js";
import type { BorrowedRoom } from "./borrowed-room.js";
import type { ResumePoint } from "./resume-point.js";

/** How the world of a tape's tick was reached. */
export interface Reached {
  /** What is not as the tape had it. */
  readonly warnings: Warning[];
  /** The room's lock, privacy and metadata at that tick, if they are known. */
  readonly listing: ListingState | undefined;
  /** The match is live. */
  onLive?(): void;
}

const MOST_LISTED = 5;

const ignore = (): void => undefined;

/** Stand-ins and a second `onCreate` are no part of the match, so neither are their commands and errors. */
const UNHEEDED = { obeys: (): boolean => false, onCrash: ignore };

/** Runs `use` with a plan for the point's world, in the objects that the room has now. */
function withPlan<T>(
  { parts: { context }, room }: BorrowedRoom,
  { tape: { file }, first, world }: ResumePoint,
  use: (rebuild: TapeRebuild, warnings: Warning[]) => T,
): T {
  const own = context.beginJournal();
  try {
    checkSameGame(file, first, own, room.constructor.name);
    const start = { first, beginsWithRoom: beginsWithRoom(file, file.lastTake, first) };
    const tape = { ...start, last: world, recordedBy: "other" } as const;
    const rebuild = new TapeRebuild(context, own, tape, file.contents.header.id);
    return use(rebuild, rebuild.resolver.warningsAt(world, new Set()));
  } finally {
    own.close();
  }
}

/** Runs `onJoin` for a stand-in of each player, since closures that it makes have to be this room's own. */
async function seatStandIns(room: BorrowedRoom, point: ResumePoint): Promise<void> {
  const players = new ReplayedPlayers(room, point.request.auth, ignore);
  const used = new Set<Answer>();
  for (const { sessionId: client } of seatsIn(point.world)) {
    room.runAs({ ...UNHEEDED, ask: point.joinAnswers.askFor(client, used) });
    const entrant = { options: {}, auth: true, ...point.entrants.get(client), client };
    await players.join({
      ...entrant,
      options: point.request.joinOptions?.(client) ?? entrant.options,
    });
    await room.waitForJoin(client);
  }
}

async function rebuild(room: BorrowedRoom, point: ResumePoint, advice: string): Promise<Reached> {
  const { context } = room.parts;
  const { world, tick, tape } = point;
  const tickMs = await tape.timeAt(tick);
  await seatStandIns(room, point);
  if (room.runtime.listing) room.runtime.listing.isSuspended = true;
  await Promise.all(context.slices.prepare(world).values());
  const warnings = withPlan(room, point, (plan, found) => {
    plan.checkPlan(tick, advice);
    restoreFrame(context, planWrites(world, "all", plan.resolver), { tickMs, pendingMs: 0 });
    plan.checkWhole(world, tick);
    plan.goLive();
    return [...found, ...point.warnings];
  });
  // Recording lets this tick be put back, as one that was run again can be. Arming must not move the clock's origin.
  context.clock.tickMs = 0;
  room.parts.lifecycle.arm();
  context.clock.tickMs = tickMs;
  return {
    warnings,
    listing:
      room.runtime.listing && valueAt(world, ["room", "listing"])
        ? room.runtime.runtimeState.listing
        : undefined,
  };
}

async function rerun(
  room: BorrowedRoom,
  point: ResumePoint,
  externals: RecordedExternals,
  planned: Warning[],
): Promise<Reached> {
  const { tape, tick, request } = point;
  const replayer = new Replayer((mode) => room.runAs(mode), tape, {
    auth: request.auth,
    externals,
  });
  await replayer.open();
  if (replayer.lastTick < tick)
    throw cannotGoOn(
      tick,
      `it cannot be rebuilt, and the tape lacks tick ${replayer.lastTick + 1}, so it cannot be run again.`,
    );
  await replayer.reach(tick);
  const { divergence, notes, threw } = replayer.result;
  if (divergence) {
    const hints = [
      ...(threw ? [`The game threw "${threw.message}" at tick ${threw.tick}.`] : []),
      ...notes,
    ];
    const why = `it cannot be rebuilt, and running the tape again gave another match. ${describeDivergence(divergence)}`;
    throw cannotGoOn(tick, [why, ...hints.slice(0, 3), "`doover replay` shows more."].join(" "));
  }
  // What a tape does not hold was not compared, and what stood for it in an input may have got there.
  const warnings = planned.filter(({ code }) => code === "not_on_tape");
  const redacted = [...point.redactedInputs].slice(0, MOST_LISTED);
  if (redacted.length > 0)
    warnings.push({
      code: "not_on_tape",
      message: `The game was run again with "${REDACTED}" for what was left out of ${redacted.join(", ")}.`,
    });
  return { warnings, listing: listingOf(room.driver), onLive: () => externals.askLive() };
}

/** Creates the room as the tape's was created, and brings its world to the point. */
export async function reachWorld(
  room: BorrowedRoom,
  point: ResumePoint,
  mayRerun: boolean,
): Promise<Reached> {
  const { tape, setup, first, questions } = point;
  const externals = new RecordedExternals(ignore);
  room.parts.context.clock.reseed(setup?.seed ?? clockValue(first, "seed"));
  room.runAs({
    // Newer code may ask what the tape's never did.
    ask: (name, work, live) =>
      questions.has(name)
        ? externals.ask(name, 0, setup?.answers ?? [], () => live(name, work))
        : live(name, work),
    ...UNHEEDED,
  });
  await createAsRecorded(room, tape, first, externals);
  await flushMicrotasks();
  const ifStuck = (plan: TapeRebuild, found: Warning[]): Warning[] | undefined =>
    plan.resolver.problems.length + point.warnings.length > 0 ? found : undefined;
  const planned = mayRerun && setup && withPlan(room, point, ifStuck);
  if (planned) return rerun(room, point, externals, planned);
  const canRerun = !mayRerun && !beginsLate(tape);
  return rebuild(
    room,
    point,
    canRerun
      ? " Or set the `rerun` option, which runs the tape's inputs through the game again."
      : "",
  );
}
