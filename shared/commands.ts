import { DoOverError } from "./errors.js";
import { limits } from "./limits.js";
import type { Command, CommandName } from "./protocol.js";
import { foldLabel, nearest } from "./suggest.js";
import { parseSeconds, plainDigits } from "./time.js";

/** What a command takes after its name. */
interface Argument {
  /** Finishes the sentence `"back" needs …`. */
  needs: string;
  usage: string;
  optional?: boolean;
  /** Typed text as the value that code would pass; undefined when it does not read as one. */
  read(text: string): unknown;
  /** The value as it will be used; undefined when it will not do. */
  check(value: unknown): unknown;
  /** For a command that takes a second argument. */
  second?: Omit<Argument, "usage" | "second"> & {
    /** Splits typed text into the two. Text that does not match is all the first. */
    split: RegExp;
  };
}

const QUOTED = /^(?:"([^"]*)"|['‘](.*)['’]|[“„]([^“”]*)[”“]|«([^»]*)»|「([^」]*)」|`([^`]*)`)$/su;
/** Controls, and the marks that reorder the text around them. Joiners stay: emoji need them. */
const UNPRINTABLE = /[\p{Cc}\u200b\u202a-\u202e\u2066-\u2069]/gu;
const SLASH_WORD = /^(?:[/／] ?)?[rｒ][eｅ][wｗ][iｉ][nｎ][dｄ](?: |$)/iu;

function printable(text: string): string {
  return text
    .replace(/[\s\u0085]/g, " ")
    .replace(UNPRINTABLE, "")
    .replace(/\p{Cs}/gu, "\ufffd")
    .replace(/ +/g, " ")
    .trim();
}

function unquote(text: string): string {
  const groups = QUOTED.exec(text)?.slice(1) ?? [];
  return groups.find((inner) => inner !== undefined) ?? text;
}

/** A value as an error may show it: short, and harmless in a terminal. */
function show(value: unknown): string {
  if (typeof value === "string") {
    const letters = [...printable(value.slice(0, 200))];
    return `"${letters.slice(0, 40).join("")}${letters.length > 40 ? "…" : ""}"`;
  }
  if (typeof value === "number" || typeof value === "boolean") return String(value);
  if (value === null || value === undefined) return String(value);
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

function checkText(value: unknown, most: number): string | undefined {
  if (typeof value !== "string") return undefined;
  const text = value.length > limits.commandLength ? value : printable(value).normalize("NFC");
  if (text.length > limits.commandLength || [...text].length > most) {
    const message = `${show(value)} is too long. Use at most ${most} characters.`;
    throw new DoOverError("too_long", message);
  }
  return foldLabel(text) === "" ? undefined : text;
}

const checkLabel = (value: unknown): string | undefined => checkText(value, limits.labelLength);

/** A referee's reason for a command, cleaned as a label is. Blank text is no reason. */
export function checkReason(value: unknown): string | undefined {
  if (value === undefined || value === null) return undefined;
  if (typeof value === "string") return checkText(value, limits.commandLength);
  throw new DoOverError("bad_argument", `A reason is text, not ${show(value)}.`);
}

/** Adding zero turns -0 into 0. */
const checkNumber =
  (fits: (value: number) => boolean) =>
  (value: unknown): number | undefined =>
    typeof value === "number" && Number.isFinite(value) && fits(value) ? value + 0 : undefined;

const checkSeconds = checkNumber((seconds) => seconds >= 0);

function readTicks(text: string): number | undefined {
  const match = /^([+-]?) ?(\d+|\d{1,3}(?:[, _]\d{3})+) ?(?:t|ticks?|frames?)?$/.exec(
    plainDigits(text),
  );
  return match ? Number(match[1] + match[2].replace(/\D/g, "")) : undefined;
}

function readSpeed(text: string): number | undefined {
  const match = /^(?:[x×] ?)?(\d*[.,]?\d+) ?([x×%])?$/.exec(plainDigits(text));
  return match ? Number(match[1].replace(",", ".")) / (match[2] === "%" ? 100 : 1) : undefined;
}

function readVote(text: string): boolean | undefined {
  const word = foldLabel(text);
  if (["yes", "y", "true"].includes(word)) return true;
  return ["no", "n", "false"].includes(word) ? false : undefined;
}

const checkId = (value: unknown): string | undefined => checkText(value, limits.commandLength);
const checkCount = checkNumber((count) => Number.isSafeInteger(count) && count >= 1);

function readCount(text: string): number | undefined {
  const match = /^(\d+) ?(?:moves?)?$/i.exec(plainDigits(text));
  return match ? Number(match[1]) : undefined;
}

function checkLoadOptions(value: unknown): { take?: number } | undefined {
  if (typeof value !== "object" || value === null) return undefined;
  const { take, ...rest } = value as { take?: unknown };
  if (Object.keys(rest).length > 0) return undefined;
  if (take === undefined) return {};
  return checkCount(take) === undefined ? undefined : { take: take as number };
}

const labelOrSeconds = {
  read: (text: string): unknown => parseSeconds(text) ?? unquote(text),
  check: (value: unknown): unknown => checkSeconds(value) ?? checkLabel(value),
};

const ARGUMENTS: Record<CommandName, Argument | null> = {
  arm: null,
  stop: null,
  pause: null,
  resume: null,
  back: {
    needs: "a time of 0 or more",
    usage: "back 5, back 1.5, back 500ms or back 1:30",
    read: parseSeconds,
    check: checkSeconds,
  },
  step: {
    needs: "a whole number of ticks",
    usage: "step -3 or step 1",
    read: readTicks,
    check: checkNumber(Number.isInteger),
  },
  to: {
    needs: "a marker or a time of 0 or more",
    usage: "to goal, to 90 or to 1:30",
    ...labelOrSeconds,
  },
  seek: {
    needs: "a tick, a whole number of 0 or more",
    usage: "seek 1200",
    read: readTicks,
    check: checkNumber((tick) => Number.isInteger(tick) && tick >= 0),
  },
  commit: null,
  cancel: null,
  mark: { needs: "a label", usage: "mark first blood", read: unquote, check: checkLabel },
  status: null,
  save: {
    needs: "a name in text, or none",
    usage: "save or save grand final",
    optional: true,
    read: unquote,
    check: checkLabel,
  },
  discard: null,
  list: null,
  load: {
    needs: "a tape's id",
    usage: "list, then load ID",
    read: unquote,
    check: checkId,
    second: {
      needs: "a take, a whole number of 1 or more",
      optional: true,
      split: /^(.+) take ?(\p{Nd}+)$/iu,
      read: (text) => ({ take: readCount(text) }),
      check: checkLoadOptions,
    },
  },
  play: null,
  speed: {
    needs: `a number from ${limits.minSpeed} to ${limits.maxSpeed}`,
    usage: "speed 2 or speed 0.5",
    read: readSpeed,
    check: checkNumber((times) => times >= limits.minSpeed && times <= limits.maxSpeed),
  },
  propose: {
    needs: "a marker, seconds back, or nothing for the shown position",
    usage: "propose, propose 5 or propose goal",
    optional: true,
    ...labelOrSeconds,
  },
  vote: {
    needs: "yes or no",
    usage: "vote yes or vote no",
    read: readVote,
    check: (value) => (typeof value === "boolean" ? value : undefined),
  },
  ready: null,
  undo: {
    needs: "a whole number of moves, 1 or more",
    usage: "undo or undo 2",
    optional: true,
    read: readCount,
    check: checkCount,
  },
  redo: null,
  name: {
    needs: "a tape's id and a name",
    usage: "name ID grand final",
    read: unquote,
    check: checkId,
    second: {
      needs: "a name after the id",
      split: /^(\S+) (.+)$/,
      read: unquote,
      check: checkLabel,
    },
  },
  call: {
    needs: "a reason in text, or none",
    usage: "call or call late hit",
    optional: true,
    read: unquote,
    check: checkLabel,
  },
  dismiss: {
    needs: "a call's number, or nothing for all of them",
    usage: "dismiss or dismiss 2",
    optional: true,
    read: readCount,
    check: checkCount,
  },
};

export const COMMAND_NAMES = Object.keys(ARGUMENTS) as readonly CommandName[];

/** Words that people reach for, which no spelling check would lead to the right command. */
const SYNONYMS = new Map<string, CommandName>([
  ["takeback", "undo"],
  ["rename", "name"],
  ["goto", "to"],
  ["go", "to"],
  ["jump", "to"],
  ["unpause", "resume"],
  ["continue", "resume"],
  ["freeze", "pause"],
  ["record", "arm"],
  ["start", "arm"],
  ["end", "stop"],
  ["forward", "step"],
  ["ref", "call"],
  ["referee", "call"],
  ["admin", "call"],
  ["yes", "vote"],
  ["no", "vote"],
]);

const isName = (word: string): word is CommandName => Object.hasOwn(ARGUMENTS, word);
const THE_COMMANDS = `Commands: ${COMMAND_NAMES.join(", ")}.`;

function unknownCommand(word: string): DoOverError {
  const guess =
    parseSeconds(word) === undefined
      ? (SYNONYMS.get(foldLabel(word)) ?? nearest(word, COMMAND_NAMES)[0])
      : `back ${word}`;
  const advice = guess === undefined ? THE_COMMANDS : `Did you mean ${show(guess)}?`;
  return new DoOverError("unknown_command", `No command ${show(word)}. ${advice}`);
}

/** `given` is what the caller wrote, for the error; `values` is what it was read as. */
function build(name: CommandName, given: unknown[], values: unknown[]): Command {
  const argument = ARGUMENTS[name];
  const parts = argument ? [argument, ...(argument.second ? [argument.second] : [])] : [];
  const extra = given.slice(parts.length).find((value) => value !== undefined);
  if (extra !== undefined) {
    const message = argument
      ? `"${name}" takes ${argument.second ? "two arguments" : "one argument"}, but also got ${show(extra)}. Leave that out.`
      : `"${name}" takes nothing after it, but got ${show(extra)}. Try ${name} alone.`;
    throw new DoOverError("bad_argument", message);
  }
  const args = parts.flatMap((part, i) => {
    if (given[i] === undefined && part.optional) return [];
    const checked = part.check(values[i]);
    if (checked !== undefined) return [checked];
    const not = given[i] === undefined ? "" : `, not ${show(given[i])}`;
    const message = `"${name}" needs ${part.needs}${not}. Try ${argument?.usage}.`;
    throw new DoOverError("bad_argument", message);
  });
  return { name, args } as Command;
}

/** Validates and cleans the arguments of a command given in code, as typed ones are. */
export function checkCommand(name: CommandName, args: unknown[]): Command {
  if (!isName(name)) throw unknownCommand(String(name));
  return build(name, args, args);
}

/** Reads a command as a person types it, with or without a leading `/rewind`. */
export function parseCommand(text: unknown): Command {
  if (typeof text !== "string") {
    const message = `A command is text, such as "back 5", not ${show(text)}.`;
    throw new DoOverError("bad_argument", message);
  }
  if (text.length > limits.commandLength) {
    const message = `That command has ${text.length} characters. Use at most ${limits.commandLength}.`;
    throw new DoOverError("too_long", message);
  }
  const line = printable(text)
    .replace(SLASH_WORD, "")
    .replace(/^[/／] ?/, "");
  if (line === "") throw new DoOverError("unknown_command", `Give a command. ${THE_COMMANDS}`);
  // A number or a quote may follow the name with no space: back5, step-3.
  const word = (/^\p{L}+(?=[\p{Nd}+\-−"“]| |$)/u.exec(line) ?? line.split(" "))[0];
  const name = foldLabel(word);
  if (!isName(name)) throw unknownCommand(word);
  const rest = line.slice(word.length).trim();
  if (rest === "") return build(name, [], []);
  const argument = ARGUMENTS[name];
  const texts = argument?.second?.split.exec(rest)?.slice(1) ?? [rest];
  const values = texts.map((part, i) => (i === 0 ? argument : argument?.second)?.read(part));
  return build(name, texts, values);
}
