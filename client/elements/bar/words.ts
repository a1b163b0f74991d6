import type { ErrorCode } from "../../../shared/errors.js";
import type { CONTROL_WORDS } from "./control-words.js";

/** What everyone may be shown. `control-words.ts` has the rest, which come with the controls. */
export const WORDS = {
  bar: "Match rewind",
  recording: "Rec",
  paused: "Paused",
  scrubbing: "Paused",
  reviewing: "Replay",
  ended: "Recording ended",
  live: "Live",
  delay: "{seconds} s delay",
  matchPaused: "The match is paused",
  doneOver: "Do-over from {time}",
  goLive: "Go live",
  referee: "Referee",
  loading: "Loading…",
  stalled: "No answer from the server. Waiting…",
  reconnecting: "Connection lost. Reconnecting…",
  moving: "The server is restarting. Moving the match…",
  waiting: "The server is restarting. Waiting for it to come back…",
  gathering: "The match is back. Waiting for its players…",
  failed: "Disconnected",
  noControls: "The controls could not be loaded. Reload the page.",
  promoted: "You now have the host's controls",
  by: "by {name}",
  byYou: "by you",
  byServer: "by the game",
  you: "You",
  server: "The game",
  take: "Take {take}",
  position: "Match position",
  positionText: "{time} of {total}",
  behind: "{seconds} s back",
  latest: "Latest",
  resumingIn: "Resuming in",
  pauseEndsIn: "Pause ends in {seconds} s",
  pausesLeft: "Pauses left: {count}",
  barrier: "No do-over before {label}",
  arm: "Record",
  pause: "Pause",
  resume: "Resume",
  commit: "Commit",
  cancel: "Cancel",
  commitReview: "Play on from here",
  cancelReview: "Leave replay",
  warnings: "A commit here will not put everything back:",
  undo: "Undo move",
  redo: "Redo to {time}",
  markers: "Markers",
  keepTape: "Keep the tape of this match?",
  proposal: "Do-over from {time}? Proposed {by}",
  tally: "{yes} of {needed} yes needed · {no} no",
  secondsLeft: "{seconds} s left",
  yes: "Yes",
  no: "No",
  ready: "Ready",
  readyCount: "Ready: {count} of {total}",
  waitingFor: "Waiting for {names}",
  dismiss: "Dismiss",
};

export type Word = keyof typeof WORDS | keyof typeof CONTROL_WORDS;

/** Replacements for the bar's words. `error.CODE` and `warning.CODE` replace the server's sentences. */
export type BarWords = Partial<Record<Word | `error.${ErrorCode}` | `warning.${string}`, string>>;

/** Display names by identity. */
export type BarNames =
  | Readonly<Record<string, string>>
  | ReadonlyMap<string, string>
  | ((identity: string) => string | undefined);

export type Values = Record<string, string | number>;

/** Fills `{name}` gaps in one pass, so that a value which looks like a gap stays as it is. */
export function fill(template: string, values: Values = {}): string {
  return template.replace(/\{(\w+)\}/g, (gap, key: string) =>
    Object.hasOwn(values, key) ? String(values[key]) : gap,
  );
}

const REORDERING = /[\u202a-\u202e\u2066-\u2069]/g;
const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\u200f\ufb1d-\ufdff\ufe70-\ufefe\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;

/** Keeps a player's text from reordering the sentence that it is put in. */
export function isolate(text: string): string {
  const plain = String(text).replace(REORDERING, "");
  return RIGHT_TO_LEFT.test(plain) ? `\u2068${plain}\u2069` : plain;
}

export function lookUpName(names: BarNames, identity: string): string | undefined {
  if (typeof names === "function") return names(identity);
  if (typeof names.get === "function") return names.get(identity);
  return Object.hasOwn(names, identity) ? (names as Record<string, string>)[identity] : undefined;
}
