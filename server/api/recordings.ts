import { DoOverError, type ErrorCode } from "../../shared/errors.js";
import type { State, Status } from "../../shared/protocol.js";
import { Backlog } from "../stores/backlog.js";
import type { DoOverApi } from "./doover-api.js";

/** The plugin or a `Recording`. Colyseus types `this.plugins.doover` by its public members alone. */
export type Recorded = Pick<DoOverApi, keyof DoOverApi>;

/** The process's counters. The last two only ever grow. */
export interface RecordingsStats {
  /** `idle` counts only rooms, as an idle `Recording` is not kept track of. */
  matches: Record<State, number>;
  /** The mean time of one capture: over all matches under way, and in the slowest. */
  captureMs: number;
  slowestCaptureMs: number;
  /** Of all matches that are under way, or have ended and wait to be saved. */
  windowBytes: number;
  tapeBytes: number;
  /** Bytes of tapes that their stores have yet to confirm, and how long the oldest of them has waited. */
  behindBytes: number;
  behindMs: number;
  /** Commits, with those that `redo` made. */
  doOvers: number;
  /** `error` events, by code. */
  errors: Partial<Record<ErrorCode, number>>;
}

const byRoom = new Map<string, DoOverApi>();
const live = new Set<DoOverApi>();
const frozen = new Set<DoOverApi>();
const busy = new Set<DoOverApi>();
const errors: RecordingsStats["errors"] = {};
let doOvers = 0;

/** Keeps the sets up to date. A match that is idle is in none, so it can be collected. */
export function track(doover: DoOverApi): void {
  const { control } = doover.parts;
  control.watchers.add(() => {
    const { stateData } = control;
    const isLive = control.live && !(stateData.state === "reviewing" && stateData.from === "idle");
    live[isLive ? "add" : "delete"](doover);
    frozen[control.frozen ? "add" : "delete"](doover);
    busy[stateData.state === "idle" ? "delete" : "add"](doover);
  });
  doover.on("rewindCommitted", () => doOvers++);
  doover.on("error", ({ code }) => (errors[code] = (errors[code] ?? 0) + 1));
}

function stats(): RecordingsStats {
  const matches = { idle: 0, recording: 0, paused: 0, scrubbing: 0, reviewing: 0, ended: 0 };
  const held = { windowBytes: 0, tapeBytes: 0 };
  const capturesMs: number[] = [];
  for (const doover of new Set([...busy, ...byRoom.values()])) {
    const { stateData } = doover.parts.control;
    matches[stateData.state]++;
    if (stateData.state === "idle") continue;
    held.windowBytes += stateData.live.segmenter.windowBytes;
    held.tapeBytes += stateData.live.tape?.byteLength ?? 0;
    if (live.has(doover)) capturesMs.push(stateData.live.meter.meanMs);
  }
  const behind = Backlog.total();
  return {
    matches,
    captureMs: capturesMs.reduce((sum, ms) => sum + ms / capturesMs.length, 0),
    slowestCaptureMs: capturesMs.reduce((most, ms) => Math.max(most, ms), 0),
    ...held,
    behindBytes: behind.bytes,
    behindMs: behind.oldestMs,
    doOvers,
    errors: { ...errors },
  };
}

/** Lists a room under its id, and returns what takes it off. */
export function listRoom(roomId: string, doover: DoOverApi): () => void {
  byRoom.set(roomId, doover);
  return () => void (byRoom.get(roomId) === doover && byRoom.delete(roomId));
}

/** The matches of this process. */
export const recordings = {
  /** The `DoOver` plugin of a room, from the end of its `onCreate` until it is disposed. */
  get: (roomId: string): DoOverApi | undefined => byRoom.get(roomId),

  /** Every plugin and `Recording` that is between `arm` and `stop`, paused or not. */
  active: (): DoOverApi[] => [...live],

  isFrozen: (roomId: string): boolean => byRoom.get(roomId)?.frozen ?? false,

  anyRecording: (): boolean => live.size > 0,

  anyFrozen: (): boolean => frozen.size > 0,

  /** Counters for monitoring. Reading them looks at no world, so it is cheap. */
  stats,

  /** Ends a recording, given itself or its room's id. A review in its room is cancelled first. */
  async stop(recording: Recorded | string): Promise<Status> {
    const doover = typeof recording === "string" ? byRoom.get(recording) : recording;
    if (typeof doover?.stop !== "function") {
      const given = typeof recording === "string" ? `the room "${recording}"` : String(recording);
      const message = `This process has no recording for ${given}. Give one of \`recordings.active()\`.`;
      throw new DoOverError("no_room", message);
    }
    if (live.has(doover as DoOverApi) && doover.status().state === "reviewing")
      await doover.cancel();
    return doover.stop();
  },
};
