import type { LiveMatch } from "../../../shared/admin.js";
import type { Vote } from "../../../shared/protocol.js";
import { formatTime } from "../../../shared/time.js";
import { isolate } from "../bar/words.js";
import { make } from "../viewer/dom.js";
import { clip, entriesOf, isBranch, preview } from "../viewer/values.js";

const STATES = {
  idle: "Not recording",
  recording: "Playing",
  paused: "Paused",
  scrubbing: "Rewound",
  reviewing: "Replay",
  ended: "Ended",
};

export function stateBadge({ status }: LiveMatch): HTMLElement {
  const state = !status ? "silent" : status.vote ? "vote" : status.state;
  const text = !status ? "No answer" : status.vote ? "Voting" : STATES[status.state];
  return make("span", `state ${state}`, text);
}

/** A match time in whole seconds. */
export const clockOf = (timeMs: number): string => formatTime(timeMs).slice(0, -2);

export const tallyOf = ({ timeMs, yes, no, needed }: Vote): string =>
  `Do-over from ${formatTime(timeMs)}: ${yes.length} of ${needed} yes, ${no.length} no`;

/** The fields of a game's metadata, as names and values. */
export function fieldsOf(...given: unknown[]): [name: string, value: string][] {
  const text = (value: unknown): string =>
    isolate(typeof value === "string" ? clip(value, 600) : preview(value, true, 3));
  return given.flatMap((data): [string, string][] => {
    if (!isBranch(data))
      return data === null || data === undefined ? [] : [["metadata", text(data)]];
    return [...entriesOf(data)]
      .slice(0, 50)
      .map(([key, value]) => [isolate(clip(`${key}`, 40)), text(value)]);
  });
}
