import type { Room } from "@colyseus/core";
import { z } from "zod";
import { DoOverError } from "../../shared/errors.js";
import { checkOptions } from "../control/config/options.js";
import { loadColyseusOf } from "../load-colyseus.js";
import type { VerifyOptions, VerifyReport, VerifySettings } from "../replay/verify/types.js";
import { seedFrom } from "../time/random.js";
import { adviceOn, recommendedBy } from "./advice.js";
import { toTape } from "./replay-room.js";

const SCHEMA = z.object({
  clients: z
    .union([z.int().min(0).max(10_000), z.array(z.unknown())], "expected a count or a list")
    .default(2),
  ticks: z.int().min(1).optional(),
  drive: z.custom((value) => typeof value === "function", "expected a function").optional(),
  seed: z.union([z.number(), z.string()], "expected a number or text").default(1),
  rewinds: z.int().min(1).optional(),
  options: z.unknown().optional(),
  tickMs: z.number().positive().optional(),
  tape: z.unknown().optional(),
});

const DEFAULT = { ticks: 600, rewinds: 20 };
/** A long tape gets a rewind for each so many of its ticks. */
const TAPE_TICKS_PER_REWIND = 60;

async function settingsOf<R extends Room>(options: VerifyOptions<R>): Promise<VerifySettings<R>> {
  type Checked = VerifyOptions<R> & Required<Pick<VerifyOptions, "clients" | "seed">>;
  const checked = checkOptions<Checked>(SCHEMA, options, "verifyRewind");
  const { clients, seed, tape: source } = checked;
  const each = typeof clients === "number" ? Array.from({ length: clients }, () => ({})) : clients;
  const settings = { ...checked, clients: each, seed: seedFrom(seed), tape: undefined };
  if (source === undefined)
    return {
      ...settings,
      ticks: checked.ticks ?? DEFAULT.ticks,
      rewinds: checked.rewinds ?? DEFAULT.rewinds,
    };
  const clash = (["drive", "clients", "tickMs"] as const).find(
    (name) => options[name] !== undefined,
  );
  if (clash) {
    const message = `A tape has its own clients, inputs and tick lengths. Leave out "${clash}", or "tape".`;
    throw new DoOverError("bad_argument", message);
  }
  const tape = await toTape(source);
  const [[firstTick, lastTick]] = tape.file.timeline().stretches();
  const ticks = Math.min(checked.ticks ?? Infinity, lastTick - firstTick);
  const rewinds = Math.max(DEFAULT.rewinds, Math.floor(ticks / TAPE_TICKS_PER_REWIND));
  return { ...settings, tape, ticks, rewinds: checked.rewinds ?? rewinds };
}

/** With `twin`, another room of the class plays while the first is alive, to show what the two share. */
export async function verify<R extends Room>(
  RoomClass: new () => R,
  options: VerifyOptions<R>,
  twin: boolean,
): Promise<VerifyReport> {
  const settings = await settingsOf(options);
  await loadColyseusOf(RoomClass);
  const { check } = await import("../replay/verify/check.js");
  const evidence = await check(RoomClass, settings, twin);
  const { problems, warnings } = adviceOn(evidence);
  const recommended = recommendedBy(evidence);
  return { ok: problems.length === 0, problems, ...evidence.findings, warnings, recommended };
}

/**
 * Plays a room on a simulated clock, rewinds it over and over, runs the same inputs again, and reports
 * what made it differ. A room without the plugin is given one.
 */
export function verifyRewind<R extends Room>(
  RoomClass: new () => R,
  options: VerifyOptions<R> = {},
): Promise<VerifyReport> {
  return verify(RoomClass, options, false);
}
