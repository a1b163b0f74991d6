import type { Tape } from "../../../shared/playback/tape.js";
import type { TapePart } from "../../../shared/tape/entries.js";
import { pack, unpack } from "../../../shared/tape/pack.js";
import type { Cursor } from "../../../shared/timeline/cursor.js";
import { liveWorld } from "../../graph/live-world.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import type { HeadlessOptions, HeadlessRoom } from "../headless/room.js";
import { compareRooms } from "./compare.js";
import { replayCreation } from "./creation.js";
import { checkSameGame, clockValue, rebuildFirstTick, seatedIn } from "./first-tick.js";
import { setupOf } from "./input-reader.js";
import type { RecordedExternals } from "./recorded-externals.js";
import type { ReplayedPlayers } from "./replayed-players.js";

/** How the tape's room was made. `options` are put over those that its `onCreate` was given. */
export function roomOptionsOf({ file }: Tape, options: unknown): HeadlessOptions {
  const setup = setupOf(file);
  const { roomId, roomName } = file.contents.header;
  const given = { ...Object(unpack(pack(setup.options, "The options"))), ...Object(options) };
  return { roomId, roomName, options: given, doover: { seed: setup.seed } };
}

export interface OpeningParts {
  headless: HeadlessRoom;
  tape: Tape;
  /** It stands at the tape's first tick. */
  cursor: Cursor<TapePart>;
  players: ReplayedPlayers;
  /** Left out if the room's questions are answered in some other way. */
  externals?: RecordedExternals;
  remark(note: string): void;
  /** Called once those who were there at the first tick have joined. */
  onSeated(): void;
}

/** Creates a room, brings it to a tape's first tick, and arms it. */
export async function openAtFirstTick(parts: OpeningParts): Promise<void> {
  const { headless, tape, cursor, players } = parts;
  const { context, lifecycle } = headless.parts;
  const { clock } = context;
  const setup = setupOf(tape.file);
  const [[firstTick]] = tape.file.timeline().stretches();
  const isLate = setup.late || Boolean(tape.info.parent) || firstTick > 0;
  for (const name of ["epochMs", "performanceMs"] as const)
    clock.state[name] = clockValue(cursor.world, name);
  const originMs = clockValue(cursor.world, "originMs");
  await replayCreation(headless, setup, parts.externals, isLate ? 0 : originMs);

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
