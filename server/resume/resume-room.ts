import { matchMaker } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import type { Warning } from "../../shared/protocol.js";
import type { TapeHeader } from "../../shared/tape/facts.js";
import type { MatchParts } from "../api/assemble.js";
import { seatsIn } from "../colyseus/players/seat-matcher.js";
import type { RoomRuntime } from "../colyseus/room-runtime.js";
import { listingOf } from "../colyseus/room/room-listing.js";
import { SERVER } from "../control/caller.js";
import type { RoomSettings } from "../control/config/options.js";
import { readContinuation, type Continuation } from "../history/continuation.js";
import { TapeOutput } from "../history/tape-output.js";
import { clockValue, restoreHead } from "../replay/tape/first-tick.js";
import { newTapeId } from "../stores/tape-id.js";
import { BorrowedRoom } from "./borrowed-room.js";
import { reachWorld } from "./reach-world.js";
import { missingOptions, recordedOptions } from "./recorded-options.js";
import type { ResumePoint } from "./resume-point.js";
import { admitByIdOnly, holdOpen } from "./waiting-room.js";

const NO_IDENTITIES: Warning = {
  code: "session",
  message:
    "The room has no `identify` option, so whoever joins is a new player, and nobody can take their seat.",
};

/** A new tape that has all of the point's. */
async function copyTape(
  { context }: MatchParts,
  { tape: { file }, tick }: ResumePoint,
  { restorePointMs }: RoomSettings<never>,
): Promise<TapeOutput> {
  const { setup, ...today } = context.runtime.describe();
  const earlier = file.contents.header;
  const createdAt = Date.now();
  const header: TapeHeader = {
    ...earlier,
    ...today,
    id: newTapeId(createdAt),
    createdAt,

    continues: { id: earlier.id, tick, roomId: earlier.continues?.roomId ?? earlier.roomId },
    setup: setup && earlier.setup,
    ...(restorePointMs > 0 && { restorePointMs }),
  };
  const ignore = (): void => undefined;
  const output = new TapeOutput(context.store, header, { onError: ignore, onDurable: ignore });
  try {
    await output.copyFrom(file);
    return output;
  } catch (error) {
    await output.discard().catch(ignore);
    throw error;
  }
}

/** Begins the next take, paused. */
function goLive(
  { control, policies, context }: MatchParts,
  point: ResumePoint,
  from: Continuation,
  warnings: Warning[],
): void {
  const live = control.newHistory({ taped: true, from });
  const { tape, world, tick } = point;
  const command = `resumeMatch ${tape.info.id}`;
  const entry = { at: Date.now(), by: SERVER, command, fromTick: tape.info.headTick, toTick: tick };
  live.segmenter.fact({ kind: "audit", ...entry, ...(warnings.length > 0 && { warnings }) });
  context.reporter.log("info", { audit: entry }, "audit");
  for (const { message } of warnings)
    context.reporter.fault(new DoOverError("not_rewound", message), "warn");
  control.enter({ state: "paused", live, pausedBy: SERVER });
  control.pauseWarnings = warnings;
  const seated = seatsIn(world).map(({ identity }) => String(identity));
  policies.carryOn(tape.file.contents.facts, seated);
  control.emit("recordingStarted");
  control.emit("paused");
  control.announce();
}

/**
 * Takes the place of a room's `onCreate`, which is `create`. The room comes out paused at the point, with each seat
 * waiting for its player, or is disposed.
 */
export async function resumeRoom(
  parts: MatchParts,
  point: ResumePoint,
  create: (options: object) => unknown,
  givenOptions: object | undefined,
): Promise<void> {
  const { context, control, match } = parts;
  const runtime = context.runtime as RoomRuntime;
  const settings = { ...context.settings } as RoomSettings<never>;
  const identities = new Map(
    seatsIn(point.world).map((seat) => [seat.sessionId, String(seat.identity)]),
  );
  const identityOf = (sessionId: string): string => identities.get(sessionId) ?? sessionId;
  const release = holdOpen(runtime);
  let room: BorrowedRoom | undefined;
  let tape: TapeOutput | undefined;
  try {
    const carried = await readContinuation(point.tape.file, point.tick, settings);
    room = new BorrowedRoom(parts, () => create(recordedOptions(point, givenOptions)), identityOf);
    const reached = await reachWorld(room, point, settings.rerun);

    await room.dismissPlayers();
    if (settings.save !== "never") tape = await copyTape(parts, point, settings);
    // Whatever async code has done since is no part of that tick.
    restoreHead(room);
    // A seat that changed hands on the way was given the identity of a session that no longer has one.
    for (const [sessionId, seat] of runtime.runtimeState.seats)
      seat.identity = identityOf(sessionId);
    // A do-over to this very tick may have reseeded the generator.
    for (const name of ["seed", "draws"] as const)
      context.clock.state[name] = clockValue(point.world, name);
    control.live?.finish();
    control.enter({ state: "idle" });
    room.handBack();
    // With no record of its lock, the room cannot know that it was open to strangers.
    const listing = point.request.listing ??
      reached.listing ?? { ...listingOf(runtime.driver), private: true };
    admitByIdOnly(runtime, match, { ...listing }, release);
    const isAnonymous = !settings.identify && !point.request.joinOptions && identities.size > 0;
    goLive(parts, point, { ...carried, tape, by: SERVER }, [
      ...reached.warnings,
      ...missingOptions(point, matchMaker.getHandler(room.room.roomName).options),
      ...(isAnonymous ? [NO_IDENTITIES] : []),
    ]);
    runtime.afterResume();
    reached.onLive?.();
  } catch (error) {
    await tape?.discard().catch(() => undefined);
    await (room?.abandon() ?? runtime.driver.internals._events.emit("dispose"));
    throw error;
  }
}
