import type { Client } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { makeKillcam } from "../../shared/playback/killcam.js";
import { MESSAGE, type ClipMessage } from "../../shared/protocol.js";
import { readStreamsNow } from "../../shared/timeline/blocks.js";
import { SEGMENT_STREAMS } from "../../shared/timeline/ops.js";
import { Segment } from "../../shared/timeline/segment.js";
import type { Controller } from "../control/command-runner.js";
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
  new Segment(readStreamsNow(sealed.open as Uint8Array, SEGMENT_STREAMS));

/** Sends one client the last seconds as a tape of what that client was allowed to see. */
export function sendKillcam(
  { machine }: Controller,
  client: Client,
  { seconds = 4, label = "killcam" }: KillcamOptions,
): Promise<void> {
  // Queued, so that a call during a step includes the tick that the step makes.
  return machine.queue.add(function* (): Task<Promise<void>> {
    const { session } = machine;
    const presence = rosterOf(client)?.get(client.sessionId);
    if (!(seconds > 0 && seconds <= LONGEST_SECONDS)) {
      throw new DoOverError(
        "bad_argument",
        `A killcam cannot last ${seconds} s. Give more than 0, and at most ${LONGEST_SECONDS}.`,
      );
    }
    if (!presence) throw new DoOverError("bad_argument", "That client is not in this room.");
    if (!session)
      throw new DoOverError("wrong_state", "There is no killcam while nothing is being recorded.");
    yield* wait(session.recorder.flush());
    const header = {
      id: session.tapeId ?? "killcam",
      kind: "room",
      createdAt: Date.now(),
    } as const;
    const history = {
      timeline: session.recorder.window.timeline,
      load: loadOpen,
      header,
      markers: session.markers,
    };
    const range = {
      fromTick: session.tickAt(session.headMs - seconds * 1000),
      toTick: session.headTick,
    };
    return makeKillcam(history, range, presence.identity).then((bytes) =>
      presence.peer?.send(MESSAGE.clip, { label: String(label), bytes } satisfies ClipMessage),
    );
  });
}
