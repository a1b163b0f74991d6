import { DoOverError } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import type { DoOverApi } from "./doover-api.js";

/** The plugin or a `Recording`. Colyseus types `this.plugins.doover` by its public members alone. */
export type Recorded = Pick<DoOverApi, keyof DoOverApi>;

const byRoom = new Map<string, DoOverApi>();
const live = new Set<DoOverApi>();
const frozen = new Set<DoOverApi>();

/** Keeps the sets up to date. A match that is not under way is in neither, so it can be collected. */
export function track(doover: DoOverApi): void {
  const { control } = doover.parts;
  control.watchers.add(() => {
    const { stateData } = control;
    const isLive = control.live && !(stateData.state === "reviewing" && stateData.from === "idle");
    live[isLive ? "add" : "delete"](doover);
    frozen[control.frozen ? "add" : "delete"](doover);
  });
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
