import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";
import { replayRoom } from "doover/testing";
import { expect, test } from "vitest";
import { seeded } from "../../support/random.js";
import { CardGame, Predicted, Shooter } from "../colyseus/styles.js";
import { record } from "./recorded.js";

const Log = schema({ sum: t.float64().default(0) }, "Log");

/** Every hook leaves a mark that depends on its order and its time. */
class Hooks extends Room {
  state = new Log();
  messages = {
    poke: async (client, n) => {
      this.mix(n, client);
      await null;
      this.mix(this.plugins.doover.random(), client);
    },
  };
  mix(n: number, client) {
    const time = this.clock.elapsedTime + this.clients.length + Number(client.sessionId.slice(-3));
    this.state.sum = (this.state.sum * 31 + n + time) % 1e9;
  }
  onJoin(client) {
    this.mix(1, client);
  }
  async onLeave(client, code) {
    this.mix(2, client);
    if (code === 4000) return;
    try {
      await this.allowReconnection(client, 1);
      this.mix(3, client);
    } catch {
      this.mix(4, client);
    }
  }
}

class DropHooks extends Hooks {
  onCreate() {
    this.setTimestep((deltaMs) => (this.state.sum += deltaMs));
  }
  onDrop(client) {
    this.mix(5, client);
    this.allowReconnection(client, 0.5).catch(() => undefined);
  }
  onReconnect(client) {
    this.mix(6, client);
  }
  async onLeave(client) {
    this.mix(7, client);
  }
}

/** It aims at where its target was, so the samples of lag compensation matter. */
class Aiming extends Predicted {
  seen = 0;
  onCreate() {
    super.onCreate();
    this.clock.setInterval(() => {
      for (const [id, runner] of this.state.runners) {
        this.seen +=
          this.rewind.lastSeenBy(id).value(runner, "x") + (this.inputs.get(id).latest?.push ?? 0);
      }
    }, 100);
  }
}

const STYLES: [string, any, (player: any, n: number, match: any) => void][] = [
  ["a shooter", Shooter, (player, n) => player.send(n % 2 ? "fire" : "steer", n)],
  ["a card game", CardGame, (player, n) => player.send("play", n)],
  [
    "a predicted game",
    Aiming,
    (player, n, { room }) => player.input({ push: n - 3 }, room.clock.elapsedTime - 20 * n),
  ],
  ["async hooks with no loop", Hooks, (player, n) => player.request("poke", n)],
  ["drop hooks", DropHooks, (player, n) => player.send("poke", n)],
];

const SEEDS = Number(process.env.DOOVER_SEEDS ?? 6);

test.each(STYLES)(
  "C5: %s replays exactly through random joins, drops and do-overs",
  async (_, RoomClass, act) => {
    for (let seed = 1; seed <= SEEDS; seed++) {
      const { below } = seeded(seed);
      const options = { captureGlobals: true, random: seed % 2 ? "reseed" : "restore" };
      const { tape } = await record(
        RoomClass,
        async (match) => {
          const { doover } = match;
          const players = [await match.join(), await match.join()];
          for (let i = 0; i < 400; i++) {
            const player = players[below(players.length)];
            const roll = below(100);
            const { state } = doover.status();
            if (roll < 30) act(player, below(7), match);
            else if (roll < 32) players.push(await match.join({ n: i }));
            else if (roll < 33) await player.leave();
            else if (roll < 36) await player.drop();
            else if (roll < 46 && match.time.holds.has(player.sessionId)) await player.reconnect();
            else if (roll === 46) await doover.pause();
            else if (roll === 47) await doover.save();
            else if (roll === 48 || roll === 49) await doover.step(-below(25));
            else if (roll > 75 && state === "scrubbing")
              await (roll > 82 ? doover.commit() : doover.cancel());
            else if (roll > 60 && state === "paused") await doover.resume();
            else match.step(RoomClass === Aiming ? undefined : 5 + below(60));
            await new Promise(setImmediate);
          }
        },
        options,
      );
      class Captured extends RoomClass {
        plugins = { doover: new DoOver({ captureGlobals: true }) };
      }
      const { result, dispose } = await replayRoom(Captured as any, tape);
      await dispose();
      expect({ seed, ...result }).toMatchObject({ seed, divergence: null, threw: null, notes: [] });
      expect(result.checked).toBe(tape.info.headTick);
    }
  },
);
