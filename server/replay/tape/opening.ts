import type { Tape } from "../../../shared/playback/tape.js";
import type { TapePart } from "../../../shared/tape/entries.js";
import { pack, unpack } from "../../../shared/tape/pack.js";
import type { Cursor } from "../../../shared/timeline/cursor.js";
import type { World } from "../../../shared/world/node.js";
import { liveWorld } from "../../graph/live-world.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import type { DrivenRoom } from "../headless/driven-room.js";
import type { HeadlessOptions } from "../headless/room.js";
import { compareRooms } from "./compare.js";
import { replayCreation } from "./creation.js";
import { checkSameGame, clockValue, rebuildFirstTick, seatedIn } from "./first-tick.js";
import { setupOf } from "./input-reader.js";
import type { RecordedExternals } from "./recorded-externals.js";
import type { ReplayedPlayers } from "./replayed-players.js";

/** How the tape's room was made. `options` are put over those that its `onCreate` was given. */
export function roomOptionsOf({ file }: Tape, options: unknown): HeadlessOptions {
  const setup = setupOf(file);
  const { roomName, continues, roomId: lastRoomId } = file.contents.header;
  const roomId = continues?.roomId ?? lastRoomId;
  const given = { ...Object(unpack(pack(setup.options, "The options"))), ...Object(options) };
  return { roomId, roomName, options: given, doover: { seed: setup.seed } };
}

export interface OpeningParts {
  headless: DrivenRoom;
  tape: Tape;
  /** It stands at the tape's first tick. */
  cursor: Cursor<TapePart>;
  players: ReplayedPlayers;

  remark(note: string): void;
  /** Called once those who were there at the first tick have joined. */
  onSeated(): void;
}

/** No input on the tape leads up to its first tick. */
export function beginsLate({ file, info }: Tape): boolean {
  const { setup } = file.contents.header;
  return !setup || Boolean(setup.late) || Boolean(info.parent) || info.firstTick > 0;
}

/** Runs a room's `onCreate` at the time, and with the answers, that the tape's had. */
export async function createAsRecorded(
  headless: DrivenRoom,
  tape: Tape,
  first: World,
  externals: RecordedExternals | undefined,
): Promise<void> {
  const { state } = headless.parts.context.clock;
  const setup = tape.file.contents.header.setup ? setupOf(tape.file) : { answers: [] };
  for (const name of ["epochMs", "performanceMs"] as const) state[name] = clockValue(first, name);
  const endMs = beginsLate(tape) ? 0 : clockValue(first, "originMs");
  await replayCreation(headless, setup, externals, endMs);
}

/** Brings a room that has just been created to a tape's first tick, and arms it. */
export async function openAtFirstTick(parts: OpeningParts): Promise<void> {
  const { headless, tape, cursor, players } = parts;
  const { context, lifecycle } = headless.parts;
  const { clock } = context;
  const setup = setupOf(tape.file);
  const { firstTick } = tape.info;
  const isLate = beginsLate(tape);
  const originMs = clockValue(cursor.world, "originMs");
  const seated = seatedIn(cursor.world, setup);
  for (const one of seated) {
    await players.join(one);
    await flushMicrotasks();
  }
  if (seated.length > 0) await players.rearrange(seated);
  parts.onSeated();
  headless.runtime.clock.advance(originMs + cursor.timeMs - clock.elapsedMs);

  const own = context.beginJournal();
  try {
    checkSameGame(tape.file, cursor.world, own, headless.room.constructor.name);
    // When an `await` for plain I/O ended is not on the tape, and sometimes that matters.
    const differs = (): boolean => compareRooms(cursor.world, liveWorld(own)).length > 0;
    if (isLate || (originMs > 0 && differs())) {
      await rebuildFirstTick(headless, tape.file, own);
      const why = tape.info.parent
        ? `The tape goes on from tick ${tape.info.parent.tick} of ${tape.info.parent.id}`
        : "The room had already run when the recording began";
      parts.remark(`${why}, so tick ${firstTick} was rebuilt from the tape, not replayed.`);
    }
  } finally {
    own.trackers.clear();
  }
  lifecycle.arm();
  Object.assign(clock, { tickMs: cursor.timeMs, pendingMs: 0 }).state.originMs = originMs;
}
