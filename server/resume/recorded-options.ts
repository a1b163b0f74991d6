import { randomUUID } from "node:crypto";
import type { Warning } from "../../shared/protocol.js";
import { REDACTED } from "../../shared/world/plain.js";
import type { ResumePoint } from "./resume-point.js";

const optionOf = (path: string): string | undefined => /^options\.([^.[]+)/.exec(path)?.[1];

/** Left as it is, the word that a tape has for a secret would be the room's password. */
function scrambleSecrets(value: object): void {
  for (const [key, item] of Object.entries(value)) {
    if (item === REDACTED) Reflect.set(value, key, `${REDACTED} ${randomUUID()}`);
    else if (typeof item === "object" && item !== null) scrambleSecrets(item as object);
  }
}

/** The options that the tape's room was created with, over `today`'s. What was left off the tape is today's. */
export function recordedOptions({ setup, request }: ResumePoint, today: object = {}): object {
  if (request.options) return { ...today, ...request.options };
  const isLeftOut = (key: string): boolean =>
    key in today && setup?.redacted.some((path) => optionOf(path) === key) === true;
  const recorded = structuredClone(Object(setup?.options)) as object;
  scrambleSecrets(recorded);
  const kept = Object.entries(recorded).filter(([key]) => !isLeftOut(key));
  return { ...today, ...Object.fromEntries(kept), ...request.overrides };
}

/** Names the options that neither the tape, nor `define`, nor the caller has. */
export function missingOptions({ setup, request }: ResumePoint, defined: object = {}): Warning[] {
  if (request.options) return [];
  const given = { ...defined, ...request.overrides };
  const isMissing = (path: string): boolean => {
    const key = optionOf(path);
    return key === undefined ? path === "options" && !request.overrides : !(key in given);
  };
  return (setup?.redacted ?? []).filter(isMissing).map((path) => ({
    code: "not_on_tape",
    message: `The tape does not hold \`${path}\`, so \`onCreate\` did not get it. Supply it in the \`options\` of \`resumeMatch\`.`,
    path,
  }));
}
