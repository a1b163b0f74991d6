import { DoOverError } from "../../../shared/errors.js";
import type { TapeFile } from "../../../shared/tape/file.js";
import { nodeOf, valueAt, type World } from "../../../shared/world/node.js";
import type { RecordedPlayer, Setup } from "../../colyseus/inputs/types.js";
import { restoreFrame } from "../../control/restore-frame.js";
import type { Journal } from "../../graph/journal.js";
import { liveWorld } from "../../graph/live-world.js";
import { planWrites, type Write } from "../../graph/restore.js";
import { TapeHistory } from "../../history/tape-history.js";
import type { DrivenRoom } from "../headless/driven-room.js";

const MOST_LISTED = 10;

export const clockValue = (world: World, name: string): number =>
  Number(valueAt(world, ["match", name]));

/** Who has a seat at a tape's first tick. A clip has the setup of the tape that it was cut from. */
export function seatedIn(world: World, { present }: Setup): RecordedPlayer[] {
  const seats = nodeOf(world, valueAt(world, ["room", "seats"]));
  return (seats?.keys ?? []).map((key, index) => {
    const known = present.find(({ client }) => client === key) ?? { options: {}, auth: true };
    const held = valueAt(world, ["dropped"], seats?.values[index]) === true;
    return { index, ...known, client: String(key), held };
  });
}

/** Names can change and subclasses are welcome, so a room is known by the fields of its state. */
export function checkSameGame(file: TapeFile, first: World, own: Journal, name: string): void {
  const fieldsIn = (world: World): readonly unknown[] =>
    nodeOf(world, valueAt(world, ["world", "state"]))?.type.fields ?? [];
  const [recorded, today] = [fieldsIn(first), fieldsIn(liveWorld(own) as World)];
  const kept = recorded.filter((field) => today.includes(field));
  if (kept.length * 2 >= recorded.length) return;
  const { id, roomName = "" } = file.contents.header;
  throw new DoOverError(
    "wrong_tape",
    `Tape ${id} is of another room ("${roomName}"): its state has ${recorded.join(", ")}, and that of ${name} has ${today.join(", ") || "no fields"}.`,
  );
}

/** Puts a tape's first tick into the room, for a match that no input on the tape leads up to. */
export async function rebuildFirstTick(
  headless: DrivenRoom,
  file: TapeFile,
  own: Journal,
): Promise<void> {
  const { context } = headless.parts;
  const loaded = (await TapeHistory.prepare(context, file))(own);
  const { world, timeMs, tick } = await loaded.frameAt(loaded.oldestTick);
  await Promise.all(context.slices.prepare(world).values());
  const writes = planWrites(world, "all", loaded.resolver);
  const { problems } = loaded.resolver;
  if (problems.length > 0) {
    throw new DoOverError(
      "cannot_rebuild",
      `The room had already run when tape ${loaded.tapeId} began, and these cannot be rebuilt at tick ${tick}: ${problems.slice(0, MOST_LISTED).join("; ")}. A tape cannot hold closures: arm earlier, or use \`after\` and \`every\` for timers.`,
    );
  }
  restoreIn(headless, writes, timeMs, 0);
  loaded.resolver.goLive();
}

/** Undoes whatever has changed since the replay's last tick. */
export function restoreHead(headless: DrivenRoom): void {
  const { live } = headless.parts.control;
  if (!live) return;
  const writes = planWrites(live.frameAt(live.headTick).world, "all", live.journal);
  const { tickMs, pendingMs } = headless.parts.context.clock;
  if (writes.length > 0) restoreIn(headless, writes, tickMs, pendingMs);
  live.closeFrames();
}

function restoreIn(
  { runtime, parts }: DrivenRoom,
  writes: Write[],
  tickMs: number,
  pendingMs: number,
): void {
  restoreFrame(parts.context, writes, { tickMs, pendingMs });
  runtime.loop.install();
}
