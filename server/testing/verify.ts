import type { Room } from "@colyseus/core";
import { z } from "zod";
import { checkOptions } from "../control/config/options.js";
import { loadColyseusOf } from "../load-colyseus.js";
import { describeThrow, showValue } from "../replay/describe.js";
import type {
  Difference,
  Findings,
  VerifyOptions,
  VerifyReport,
  VerifySettings,
} from "../replay/verify/types.js";
import { seedFrom } from "../time/random.js";

const SCHEMA = z.object({
  clients: z
    .union([z.int().min(0).max(10_000), z.array(z.unknown())], "expected a count or a list")
    .default(2),
  ticks: z.int().min(1).default(600),
  drive: z.custom((value) => typeof value === "function", "expected a function").optional(),
  seed: z.union([z.number(), z.string()], "expected a number or text").default(1),
  rewinds: z.int().min(1).default(20),
  options: z.unknown().optional(),
  tickMs: z.number().positive().optional(),
});

function settingsOf<R extends Room>(options: VerifyOptions<R>): VerifySettings<R> {
  const checked = checkOptions<Required<VerifyOptions<R>>>(SCHEMA, options, "verifyRewind");
  const { clients, seed } = checked;
  const each = typeof clients === "number" ? Array.from({ length: clients }, () => ({})) : clients;
  return { ...checked, clients: each, seed: seedFrom(seed) };
}

function describeDifference(difference: Difference): string {
  const { kind, tick, rewoundTo, path } = difference;
  const [expected, actual] = [showValue(difference.expected), showValue(difference.actual)];
  if (kind === "still")
    return `At tick ${tick}, ${path} went from ${expected} to ${actual}, though it was declared still. Call \`changed\` on it.`;
  if (kind === "restore")
    return `After a rewind to tick ${tick}, ${path} is ${actual}, and was ${expected}. It is excluded or shared, or its slice does not restore it.`;
  return `After a rewind to tick ${rewoundTo}, tick ${tick} ran differently: ${path} is ${actual}, and was ${expected}. Look for a closure variable or a #private field (make it a slice), or the real clock or Math.random (set \`captureGlobals\`).`;
}

function problemsIn(findings: Findings, failure: string | undefined): string[] {
  const { difference, threw, shared, escapes, rewinds } = findings;
  const timers = escapes.filter(({ call }) => call.startsWith("set"));
  const problems = [
    ...(failure === undefined ? [] : [failure]),
    ...(threw ? [describeThrow(threw)] : []),
    ...shared.map((path) => `${path} is shared between rooms, and changes. Add it to \`exclude\`.`),
    ...(difference ? [describeDifference(difference)] : []),
    // Simulated time is over before they fire, so no second run can vouch for them.
    ...timers.map(
      ({ call, file, line }) =>
        `${call} at ${file}:${line} runs on the real clock, and is not rewound. Use \`this.clock\` or \`captureGlobals\`, or wrap it in \`outside\`.`,
    ),
  ];
  if (problems.length > 0 || rewinds > 0) return problems;
  return ["Nothing was verified: at every tick someone came or went, or inputs were left waiting."];
}

/** With `twin`, another room of the class plays first and stays alive, to show what the two share. */
export async function verify<R extends Room>(
  RoomClass: new () => R,
  options: VerifyOptions<R>,
  twin: boolean,
): Promise<VerifyReport> {
  const settings = settingsOf(options);
  await loadColyseusOf(RoomClass);
  const { RewindVerifier } = await import("../replay/verify/verifier.js");
  const other = twin ? new RewindVerifier(RoomClass, { ...settings, rewinds: 0 }) : undefined;
  const verifier = new RewindVerifier(RoomClass, settings);
  try {
    await other?.run();
    await verifier.run();
  } finally {
    await verifier.dispose();
    await other?.dispose();
  }
  const problems = problemsIn(verifier.findings, verifier.failure);
  return { ok: problems.length === 0, problems, ...verifier.findings };
}

/**
 * Plays a room on a simulated clock, rewinds it over and over, runs the same inputs again, and reports
 * the first tick and path that differ. A room without the plugin is given one.
 */
export function verifyRewind<R extends Room>(
  RoomClass: new () => R,
  options: VerifyOptions<R> = {},
): Promise<VerifyReport> {
  return verify(RoomClass, options, false);
}
