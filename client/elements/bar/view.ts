import type { CommandName, State, Status } from "../../../shared/protocol.js";
import type { Remote } from "../../remote.js";
import { fill, lookUpName, WORDS } from "./words.js";
import type { BarNames, BarWords, Values, Word } from "./words.js";

/** Everything that one drawing of the bar depends on. */
export interface View {
  remote: Remote;
  status: Status;
  /** The position to draw: where the handle is held, else where the match has got to by now. */
  tick: number;
  timeMs: number;
  is(...states: State[]): boolean;
  /** Whether this client may give a command, and the match is in one of these states. */
  offers(name: CommandName, ...states: State[]): boolean;
  /** Whole seconds left of one of the status's countdowns. */
  secondsLeft(ms: number): number;
  say(word: Word, values?: Values): string;
  nameOf(identity: string): string;
  /** "by Ann", "by you" or "by the game". */
  by(identity: string): string;
}

export const FROZEN: State[] = ["paused", "scrubbing", "reviewing"];

export const clamp = (value: number, low: number, high: number): number =>
  Math.max(low, Math.min(high, value));

export function msPerTick(status: Status): number {
  const ticks = status.headTick - status.oldestTick;
  return (ticks > 0 && (status.headTimeMs - status.oldestTimeMs) / ticks) || 1;
}

/** Status comes on change, not on every tick, so whatever is running is carried forward here. */
function position(remote: Remote, heldTick: number | undefined): { tick: number; timeMs: number } {
  const { status, statusAgeMs } = remote;
  if (status.state === "recording") {
    return { tick: status.tick, timeMs: status.timeMs + statusAgeMs };
  }
  const playedMs = status.playing && !status.loading ? statusAgeMs * status.speed : 0;
  const wanted = heldTick ?? status.tick + Math.floor(playedMs / msPerTick(status));
  const tick = clamp(wanted, status.oldestTick, status.headTick);
  const timeMs = status.timeMs + (tick - status.tick) * msPerTick(status);
  return { tick, timeMs: clamp(timeMs, status.oldestTimeMs, status.headTimeMs) };
}

export function makeView(
  remote: Remote,
  words: BarWords,
  names: BarNames,
  heldTick: number | undefined,
): View {
  const { status, statusAgeMs } = remote;
  const say = (word: Word, values?: Values): string => fill(words[word] ?? WORDS[word], values);
  const nameOf = (identity: string): string => {
    if (identity === "server") return say("server");
    return identity === remote.you ? say("you") : lookUpName(names, identity) || identity;
  };
  return {
    remote,
    status,
    ...position(remote, heldTick),
    is: (...states) => states.includes(status.state),
    offers: (name, ...states) => remote.can(name) && states.includes(status.state),
    secondsLeft: (ms) => Math.max(0, Math.ceil((ms - statusAgeMs) / 1000)),
    say,
    nameOf,
    by(identity) {
      if (identity === "server") return say("byServer");
      return identity === remote.you ? say("byYou") : say("by", { name: nameOf(identity) });
    },
  };
}

/** Whether the drawing changes with time alone. */
export function isMoving(status: Status): boolean {
  const countdown = status.resumeInMs ?? status.pauseEndsInMs ?? status.vote?.endsInMs;
  return status.state === "recording" || status.playing || typeof countdown === "number";
}
