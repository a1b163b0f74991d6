import { COMMAND_NAMES } from "../../shared/commands.js";
import { DoOverError } from "../../shared/errors.js";
import type { CommandName } from "../../shared/protocol.js";

/** Where a command's own name does not follow "cannot" or "not allowed to". */
const ACTIONS: Partial<Record<CommandName, string>> = {
  arm: "start a recording",
  stop: "end the recording",
  back: "rewind",
  step: "rewind",
  to: "rewind",
  seek: "rewind",
  mark: "set a marker",
  status: "ask for the status",
  save: "save a tape",
  discard: "discard a tape",
  list: "list tapes",
  load: "load a tape",
  name: "name a tape",
  play: "play a replay",
  speed: "change the speed",
  propose: "propose a do-over",
  ready: "say that you are ready",
  undo: "undo a move",
  call: "call a referee",
  dismiss: "dismiss a call",
};

export const actionOf = (name: CommandName): string => ACTIONS[name] ?? name;

/** What people run into in play. Other errors are for the game's author, and name options and methods. */
const ADVISING = ["wrong_state", "unauthorized", "no_marker", "no_tape", "barrier"];
/** A sentence ends at a full stop or a question mark, but not inside the quotes round a label. */
const SENTENCE = /(?:"[^"]*"|[^.?]|[.?](?! ))+[.?]? ?/gy;

/** Leaves out each sentence of advice that names, in backquotes, a command that would not do. */
export function withUsableAdvice(
  error: DoOverError,
  isUsable: (name: CommandName) => boolean,
): DoOverError {
  if (!ADVISING.includes(error.code)) return error;
  const helps = (sentence: string): boolean =>
    [...sentence.replace(/"[^"]*"/g, "").matchAll(/`([a-z]+)[^`]*`/g)]
      .map(([, word]) => word as CommandName)
      .every((word) => !COMMAND_NAMES.includes(word) || isUsable(word));
  const [reason = "", ...advice] = error.message.match(SENTENCE) ?? [];
  if (advice.every(helps)) return error;
  return new DoOverError(error.code, [reason, ...advice.filter(helps)].join("").trim());
}
