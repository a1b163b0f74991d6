import { DoOverError, GhostPlayer, extractGhosts, openGhost, openTape } from "doover/tape";
import { connect } from "doover/client";
import { watchTape } from "doover/watch";
import { concatBytes } from "../../shared/bytes.js";
import { recoverTape } from "../../shared/tape/recover.js";
import { bytesSource } from "../../shared/tape/sources.js";
import { verifyTape } from "../../shared/tape/verify.js";
import type { Random } from "../support/random.js";

/** How many reads gave a result, and how many each error code. */
export const outcomes: Record<string, number> = {};

/** Anything but a result or a `DoOverError` is thrown on. */
export async function attempt<T>(read: () => T) {
  let outcome = "result";
  try {
    return await read();
  } catch (error) {
    if (!(error instanceof DoOverError)) throw error;
    outcome = error.code;
    return undefined;
  } finally {
    outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
  }
}

async function recover(bytes: Uint8Array) {
  const pieces: Uint8Array[] = [];
  const write = (piece: Uint8Array) => void pieces.push(piece);
  if (!(await attempt(() => recoverTape(bytesSource(bytes), write)))) return;
  const { ok, problems } = await verifyTape(bytesSource(concatBytes(pieces)));
  if (!ok) throw new Error(`A recovered tape is not sound: ${problems[0]?.message}`);
}

async function watch(bytes: Uint8Array, tick: number) {
  const room = await watchTape<any>(bytes);
  try {
    await connect(room).run(`seek ${tick}`);
  } finally {
    await room.leave();
  }
}

/** Reads a tape in some of the ways that users do, or without `random`, in all. */
export async function readTape(bytes: Uint8Array, random?: Random) {
  const sometimes = () => random?.chance(0.3) ?? true;
  if (sometimes()) await attempt(() => verifyTape(bytesSource(bytes)));
  if (sometimes()) await recover(bytes);
  const tape = await attempt(() => openTape(bytes));
  if (!tape) return;
  const { firstTick, headTick, takes } = tape.info;
  const tick = random?.pick([...tape.keyframes(), random.below(headTick + 1)]) ?? headTick;
  const range = { fromTick: tick - 4, toTick: tick + 4 };
  await attempt(() => tape.stateAt(tick));
  await attempt(() => tape.worldAt(headTick));
  await attempt(() => tape.events());
  const others = [
    () => tape.diff(firstTick, tick, { world: true }),
    () => tape.stateAt(tick, { take: takes[0].take }),
    () => tape.inspect(tick),
    () => tape.inputs(),
    () => tape.messages(),
    () => tape.restorePoint(tick),
    () => tape.stats(),
    () => tape.history("round", range),
    () => tape.tickOf("goal"),
    () => tape.tickAt(1000).then((found) => tape.timeAt(found)),
    () => tape.copy(range),
    () => tape.copy({ ...range, public: true }),
    () => tape.copy({ ...range, player: "p1" }),
    () => watch(bytes, tick),
    () => extractGhosts(tape, { ...range, world: true }),
  ];
  for (const read of others) if (sometimes()) await attempt(read);
}

export async function readGhost(bytes: Uint8Array) {
  const ghost = await attempt(() => openGhost(bytes));
  if (ghost) await attempt(() => new GhostPlayer(ghost));
}
