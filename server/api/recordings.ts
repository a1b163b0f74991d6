import { DoOverError } from "../../shared/errors.js";
import type { Status } from "../../shared/protocol.js";
import type { Controls } from "./doover-api.js";

/** The plugin or a `Recording`. Colyseus types `this.plugins.doover` by its public members alone. */
export type Recorded = Pick<Controls, keyof Controls>;

const byRoom = new Map<string, Controls>();
const live = new Set<Controls>();
const frozen = new Set<Controls>();

/** Keeps the sets true. A match that is not under way is in neither, so nothing here holds on to it. */
export function track(controls: Controls): void {
  const { machine } = controls.controller;
  machine.watchers.add(() => {
    const { phase } = machine;
    const isLive = machine.session && !(phase.state === "reviewing" && phase.from === "idle");
    live[isLive ? "add" : "delete"](controls);
    frozen[machine.frozen ? "add" : "delete"](controls);
  });
}

/** Lists a room under its id, and returns what takes it off. */
export function listRoom(roomId: string, controls: Controls): () => void {
  byRoom.set(roomId, controls);
  return () => void (byRoom.get(roomId) === controls && byRoom.delete(roomId));
}

/** The matches of this process. */
export const recordings = {
  /** The `DoOver` plugin of a room, from the end of its `onCreate` until it is disposed. */
  get: (roomId: string): Controls | undefined => byRoom.get(roomId),

  /** Every plugin and `Recording` that is between `arm` and `stop`, paused or not. */
  active: (): Controls[] => [...live],

  isFrozen: (roomId: string): boolean => byRoom.get(roomId)?.frozen ?? false,

  anyRecording: (): boolean => live.size > 0,

  anyFrozen: (): boolean => frozen.size > 0,

  /** Ends a recording, given itself or its room's id. A review in its room is cancelled first. */
  async stop(recording: Recorded | string): Promise<Status> {
    const controls = typeof recording === "string" ? byRoom.get(recording) : recording;
    if (typeof controls?.stop !== "function") {
      const given = typeof recording === "string" ? `the room "${recording}"` : String(recording);
      const message = `This process has no recording for ${given}. Give one of \`recordings.active()\`.`;
      throw new DoOverError("no_room", message);
    }
    if (live.has(controls as Controls) && controls.status().state === "reviewing")
      await controls.cancel();
    return controls.stop();
  },
};
