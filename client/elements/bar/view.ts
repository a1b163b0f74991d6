import type { CommandName, State, Status } from "../../../shared/protocol.js";
import type { Remote } from "../../remote.js";
import {
  WORDS,
  fill,
  isolate,
  lookUpName,
  type BarNames,
  type BarWords,
  type Values,
  type Word,
} from "./words.js";

/** Everything that one drawing of the bar depends on. */
export interface View {
  remote: Remote;
  status: Status;
  words: BarWords;
  /** The position to draw: where the handle is held, else where the match has got to by now. */
  tick: number;
  timeMs: number;
  is(...states: State[]): boolean;
  /** Whether this client may give a command, and no referee's scrub keeps it from that. */
  can(name: CommandName): boolean;
  /** Whether it can, and the match is in one of these states. */
  offers(name: CommandName, ...states: State[]): boolean;
  /** Whole seconds left of one of the status's countdowns. */
  secondsLeft(ms: number): number;
  say(word: Word, values?: Values): string;
  nameOf(identity: string): string;
  /** "by Ann", "by you" or "by the game". */
  by(identity: string): string;
}

export const FROZEN: State[] = ["paused", "scrubbing", "reviewing"];

const MOVE_A_SCRUB = /^(seek|back|step|undo|play|speed|pause|commit|cancel|stop|propose)$/;

export const clamp = (value: number, low: number, high: number): number =>
  Math.max(low, Math.min(high, value));

/** Where a tick lies on the track, from 0 to 1. */
export function fraction(status: Status, tick: number): number {
  const span = status.headTick - status.oldestTick;
  return span > 0 ? clamp((tick - status.oldestTick) / span, 0, 1) : 1;
}

export const countingDown = ({ resumeInMs }: Status): boolean => typeof resumeInMs === "number";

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
  const say = (word: Word, values?: Values): string =>
    fill(words[word] ?? WORDS[word as keyof typeof WORDS], values);
  const overruled =
    status.referee !== undefined && remote.role !== "referee" && status.referee !== remote.you;
  const can = (name: CommandName): boolean =>
    remote.can(name) && !(overruled && MOVE_A_SCRUB.test(name));
  const nameOf = (identity: string): string => {
    if (identity === "server") return say("server");
    return identity === remote.you ? say("you") : isolate(lookUpName(names, identity) || identity);
  };
  return {
    remote,
    status,
    words,
    ...position(remote, heldTick),
    is: (...states) => states.includes(status.state),
    can,
    offers: (name, ...states) => can(name) && states.includes(status.state),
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
