import type { Room } from "@colyseus/core";
import { limits } from "../../../shared/limits.js";
import { pack, unpack } from "../../../shared/tape/pack.js";
import type { MatchPort } from "../../control/match-port.js";
import { Redactor } from "../../graph/redact.js";
import { onWallClock } from "../../time/globals.js";
import { minusZerosIn } from "./minus-zeros.js";
import type { Answer, Inputs, RecordedPlayer, Setup } from "./types.js";

/** Leaves out of a value what `redact` names. `where` is its path, such as `messages`, `chat`. */
export type Clean = (value: unknown, ...where: (string | number)[]) => unknown;

/** The header also holds the game's metadata, and must stay within its limit. */
const SETUP_PART_BYTES = limits.payloadBytes / 8;

/** What a room does by itself while its `onCreate` waits. A replay does these again. */
const OWN_DOINGS: (keyof Inputs)[] = ["timers", "catchUp", "timeDropped"];
const MOST_CREATION_TIMERS = 1000;

/** Puts what reaches a room from outside on its tape, so that the match can be run again. */
export class InputLog {
  private readonly redactor: Redactor;
  private readonly leftOutOfSetup = new Set<string>();
  private readonly answers: Answer[] = [];
  private answerBytes = 0;
  private options: unknown;
  private creating = true;
  private readonly timersMs: number[] = [];
  private createdMs = 0;
  /** Something reached the room while no tape was running. */
  private missed = false;

  constructor(
    private readonly room: Room,
    private readonly match: MatchPort,
    private readonly enabled: boolean,
    redact: string[],
  ) {
    this.redactor = new Redactor(redact);
  }

  /** `describe` is called only if there is a tape. What it returns is encoded at once. */
  note<Name extends keyof Inputs>(name: Name, describe?: (clean: Clean) => Inputs[Name]): void {
    const { match } = this;
    const isOwnDoing = this.creating && !match.recording && OWN_DOINGS.includes(name);
    if (isOwnDoing && name === "timers") this.timersMs.push(match.clock.elapsedMs);
    if (isOwnDoing && this.timersMs.length < MOST_CREATION_TIMERS) return;
    if (!this.enabled || !match.recording?.tapeId) return void (this.missed = true);
    const { pendingMs } = match.clock;
    const when = pendingMs > 0 && { ms: pendingMs };
    const leftOut = new Set<string>();
    onWallClock(() => {
      try {
        const data = describe?.((value, ...where) => this.redactor.clean(value, where, leftOut));
        const redacted = leftOut.size > 0 && { redacted: [...leftOut] };
        const minusZeros = minusZerosIn(data);
        const signs = minusZeros.length > 0 && { minusZeros };
        match.noteInput(name, { ...data, ...when, ...redacted, ...signs });
      } catch {
        // A client can send what is too big or too deep, and must not be able to fill the log with it.
        match.noteInput("lost", { what: name, ...when });
      }
    });
  }

  beginCreating(options: unknown): void {
    const entries = Object.entries(options ?? {});
    for (const [key, item] of entries) if (!isData(item)) this.leftOutOfSetup.add(`options.${key}`);
    const data = Object.fromEntries(entries.filter(([, item]) => isData(item)));
    this.options = this.forSetup("options", (clean) => clean(data, "options"));
  }

  endCreating(): void {
    this.creating = false;
    this.createdMs = this.match.clock.elapsedMs;
  }

  answer(describe: (clean: Clean) => Answer): void {
    if (!this.creating || this.match.recording) return this.note("answer", describe);

    const answer = this.forSetup("answers", describe, SETUP_PART_BYTES - this.answerBytes);
    if (!answer) return;
    const { elapsedMs } = this.match.clock;
    this.answers.push(answer.asked && elapsedMs > 0 ? { ...answer, ms: elapsedMs } : answer);
    this.answerBytes += pack(answer, "answers").length;
  }

  /** What a replay starts from, if inputs are being kept. */
  setup(
    describePlayers: (clean: Clean) => RecordedPlayer[],
    loop: Setup["loop"],
  ): Setup | undefined {
    if (!this.enabled) return undefined;
    const { clock, hasRecorded } = this.match;
    const present = this.forSetup("present", describePlayers);
    return {
      seed: clock.state.seed,
      options: this.options,
      loop: loop && { fixed: loop.fixed, pace: loop.pace, subSteps: loop.subSteps },
      patchRate: this.room.patchRate,
      late: this.missed || clock.elapsedMs > this.createdMs || hasRecorded,
      present: present ?? [],
      answers: this.answers,
      ...(this.timersMs.length > 0 && { timersMs: this.timersMs.slice(0, MOST_CREATION_TIMERS) }),
      redacted: [...this.leftOutOfSetup],
    };
  }

  /** A copy. What is too big, or has a cycle, is left out by name. */
  private forSetup<T>(
    name: string,
    describe: (clean: Clean) => T,
    mostBytes = SETUP_PART_BYTES,
  ): T | undefined {
    if (!this.enabled) return undefined;
    const leftOut = this.leftOutOfSetup;
    try {
      const value = describe((item, ...where) => this.redactor.clean(item, where, leftOut));
      return unpack(pack(value, name, mostBytes)) as T;
    } catch {
      leftOut.add(name);
      return undefined;
    }
  }
}

/** An instance among a room's options is a service of the server's, and may hold its credentials. */
function isData(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "function";
  const prototype: unknown = Object.getPrototypeOf(value);
  const builtIn = Array.isArray(value) || value instanceof Date || ArrayBuffer.isView(value);
  return builtIn || prototype === Object.prototype || prototype === null;
}
