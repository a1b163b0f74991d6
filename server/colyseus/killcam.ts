import type { Client } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { makeKillcam } from "../../shared/playback/killcam.js";
import { MESSAGE, type ClipMessage } from "../../shared/protocol.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { SEGMENT_STREAMS } from "../../shared/timeline/ops.js";
import { Segment } from "../../shared/timeline/segment.js";
import type { CommandRunner } from "../control/command-runner.js";
import { wait, type Task } from "../scheduling/task.js";
import type { WindowPart } from "../history/rewind-window.js";
import { rosterOf } from "./players/seats.js";

export interface KillcamOptions {
  /** How much of the past to send, up to 60. Default 4. */
  seconds?: number;
  label?: string;
}

const LONGEST_SECONDS = 60;

/** Without the redacted half, which no client may have. */
const loadOpen = ({ sealed }: WindowPart): Segment =>
  new Segment(readStreamsNow(sealed.taped as Uint8Array, SEGMENT_STREAMS));

/** Sends one client the last seconds as a tape of what that client was allowed to see. */
export function sendKillcam(
  { control }: CommandRunner,
  client: Client,
  { seconds = 4, label = "killcam" }: KillcamOptions,
): Promise<void> {
  // Queued, so that a call during a step includes the tick that the step makes.
  return control.queue.add(function* (): Task<Promise<void>> {
    const { live } = control;
    const player = rosterOf(client)?.get(client.sessionId);
    if (!(seconds > 0 && seconds <= LONGEST_SECONDS)) {
      throw new DoOverError(
        "bad_argument",
        `A killcam cannot last ${seconds} s. Give more than 0, and at most ${LONGEST_SECONDS}.`,
      );
    }
    if (!player) throw new DoOverError("bad_argument", "That client is not in this room.");
    if (!live)
      throw new DoOverError("wrong_state", "There is no killcam while nothing is being recorded.");
    yield* wait(live.segmenter.flush());
    const header = {
      id: live.tapeId ?? "killcam",
      kind: "room",
      createdAt: Date.now(),
    } as const;
    const history = {
      timeline: live.segmenter.window.timeline,
      load: loadOpen,
      header,
      markers: live.markers,
    };
    const range = {
      fromTick: live.tickAt(live.headMs - seconds * 1000),
      toTick: live.headTick,
    };
    return makeKillcam(history, range, player.identity).then((bytes) =>
      player.peer?.send(MESSAGE.clip, { label: String(label), bytes } satisfies ClipMessage),
    );
  });
}
