import { DoOverError } from "../../shared/errors.js";
import type { CommandName, State } from "../../shared/protocol.js";
import type { LiveHistory } from "../history/live-history.js";
import type { TapeHistory } from "../history/tape-history.js";
import { actionOf } from "./refusals.js";

export interface Countdown {
  /** On `performance.now()`. */
  endsAt: number;
  timer: NodeJS.Timeout;
}

export type StateData =
  | { state: "idle" }
  | { state: "recording"; live: LiveHistory }
  | { state: "paused"; live: LiveHistory; pausedBy: string; countdown?: Countdown }
  | { state: "scrubbing"; live: LiveHistory; pausedBy: string }
  /** `closing` is set while the tape is being saved or discarded. */
  | { state: "ended"; live: LiveHistory; closing?: Promise<void> }
  /** From `idle`, the history has no tape and only serves to put the world back. */
  | {
      state: "reviewing";
      live: LiveHistory;
      pausedBy: string;
      loaded: TapeHistory;
      from: "idle" | "paused";
    };

/** A live match is stopped, and no countdown is running. */
export function isStopped(stateData: StateData): boolean {
  if (stateData.state === "paused") return !stateData.countdown;
  return (
    stateData.state === "scrubbing" ||
    (stateData.state === "reviewing" && stateData.from === "paused")
  );
}

const LIVE: State[] = ["recording", "paused", "scrubbing"];
const SHOWN: State[] = ["scrubbing", "reviewing"];
const SEEKABLE: State[] = [...LIVE, "reviewing"];
const ANY: State[] = [...SEEKABLE, "idle", "ended"];

const WORKS_IN: Record<CommandName, State[]> = {
  arm: ["idle"],
  stop: LIVE,
  pause: SEEKABLE,
  resume: ["paused"],
  back: SEEKABLE,
  step: SEEKABLE,
  to: SEEKABLE,
  seek: SEEKABLE,
  commit: SHOWN,
  cancel: SHOWN,
  mark: LIVE,
  status: ANY,
  save: [...LIVE, "ended"],
  discard: ["ended"],
  list: ANY,
  load: ["idle", "paused"],
  play: SHOWN,
  speed: SEEKABLE,
  propose: LIVE,
  vote: ["scrubbing"],
  ready: ["paused"],
  undo: LIVE,
  redo: ["paused"],
  name: ANY,
  call: LIVE,
  dismiss: ANY,
};

/** Why a command does not work, then the ways on. Each of those names one command, so that it can be left out. */
const ADVICE: Record<State, string> = {
  idle: "nothing is being recorded. Start with `arm`.",
  recording:
    "the match is running. Freeze it with `pause`. Look back with `back 5`. End the recording with `stop`.",
  paused:
    "the match is paused, and no rewind is being shown. Look back with `back 5`. Play on with `resume`. Say `ready` to play on. End the recording with `stop`.",
  scrubbing: "a rewind is being shown. `commit` or `cancel` it first.",
  ended: "the recording has ended. Keep its tape with `save`. Delete it with `discard`.",
  reviewing: "a tape is being reviewed. `commit` or `cancel` first.",
};

export const worksIn = (name: CommandName, state: State): boolean => WORKS_IN[name].includes(state);

export function checkState(name: CommandName, state: State, action = actionOf(name)): void {
  if (!worksIn(name, state))
    throw new DoOverError("wrong_state", `Cannot ${action} now: ${ADVICE[state]}`);
}
