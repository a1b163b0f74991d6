import { fork } from "node:child_process";
import { once } from "node:events";
import { Room, definePlugins } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { arenaWith } from "../../server/demo/arena.js";
import { BareArena } from "../../server/demo/bare-arena.js";
import { optionsIn } from "./measure.js";
import type { WorldKind } from "./worlds.js";

/** The class of one room that plays a world, with no DoOver. `afterStep` is for an alternative. */
export function bareRoom(kind: WorldKind, afterStep?: (state: any) => void) {
  const { state, step } = kind.make();
  return class extends Room {
    state = state;

    onCreate() {
      this.setFixedTimestep(() => (step(state), afterStep?.(state)), kind.hz);
    }
  };
}

export function recordedRoom(kind: WorldKind, dir: string) {
  return class extends bareRoom(kind) {
    plugins = definePlugins([new DoOver(optionsIn(dir))]);
  };
}

export const DEMO = { rooms: 20, players: 2, hz: 30 };

/** The demo ends its tape with each game, so here one game has rounds enough for any run. */
function endless(match: any) {
  match.settings.rounds = 250;
  return match;
}

export class BareDemo extends BareArena {
  createMatch() {
    return endless(super.createMatch());
  }
}

/** The demo as it records, but sending no killcams, which a bare room has nothing to set against. */
export function recordedDemo(dir: string, options = {}) {
  return class extends arenaWith({ ...optionsIn(dir), ...options }) {
    createMatch() {
      return endless(super.createMatch());
    }

    event(name: string, data: object) {
      this.plugins.doover.event(name, data);
    }
  };
}

/** Takes a room's fixed step off the wall clock. Each call of the result is exactly one tick. */
export function takeOver(room: any, hz: number): () => void {
  const fire = room._simulationInterval._onTimeout;
  clearInterval(room._simulationInterval);
  room.patchRate = null;
  room.autoDispose = false;
  let now = room.clock.now();
  room.clock.now = () => now;
  return () => {
    // A hair over, so that rounding never leaves the step short of due.
    now += 1000 / hz + 1e-6;
    fire();
  };
}

/** Real SDK clients, in another process so that their work is not counted as the server's. */
export function startPlayers(url: string) {
  const child = fork(new URL("./players.js", import.meta.url), [url], { execArgv: [] });
  return {
    async join(roomIds: string[], sendsInput = false) {
      child.send({ roomIds, sendsInput });
      await once(child, "message");
    },
    stop: () => child.disconnect(),
  };
}
