import { definePlugins } from "@colyseus/core";
import type { Match } from "doover";
import { DoOver, hostOnly } from "doover/colyseus";
import { browserOf } from "./messages.js";
import { arenaMatch } from "./phases.js";
import { ArenaRoom } from "./room.js";

type Options = NonNullable<ConstructorParameters<typeof DoOver>[0]>;

/** The demo's room, with its rewind. */
export class Arena extends ArenaRoom {
  override plugins = definePlugins([
    new DoOver({
      authorize: hostOnly(),
      allowWhileFrozen: ["chat", "names"],
      heldInputs: ["input"],
      recordMessages: ["chat"],
      handOver: true,
      identify: (client) => client.auth?.playerId ?? client.sessionId,
      canRead: (client, tape) =>
        tape.players.map(browserOf).includes(browserOf(client.auth?.playerId ?? "")),
      ...this.dooverOptions(),
    }),
  ]);

  /** Options that replace the demo's own. */
  dooverOptions(): Options {
    return {};
  }

  createMatch(): Match {
    return arenaMatch(this, this.plugins.doover);
  }

  now(): number {
    return this.plugins.doover.now();
  }

  random(): number {
    return this.plugins.doover.random();
  }

  mark(label: string): void {
    // The game goes on after the host stops the recording, with nothing to mark.
    this.plugins.doover.mark(label).catch(() => undefined);
  }

  event(name: string, data: object): void {
    this.plugins.doover.event(name, data);
    if (name === "elimination" && "victim" in data) this.showKillcam(data.victim);
  }

  private showKillcam(playerId: unknown): void {
    const { doover } = this.plugins;
    const client = this.clients.find(({ userData }) => userData?.playerId === playerId);
    if (!client || doover.replaying || doover.status().state !== "recording") return;
    // A failure is logged, and the game goes on without the clip.
    void doover.killcam(client, { seconds: 3, label: this.state.news });
  }
}

/** The demo's room with other DoOver options: `server.define("arena", arenaWith({ store }))`. */
export function arenaWith(options: Options): typeof Arena {
  return class extends Arena {
    override dooverOptions(): Options {
      return options;
    }
  };
}
