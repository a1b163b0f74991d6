// The players' process. It does each job that its parent sends, and answers with its counts.
import { setTimeout as sleep } from "node:timers/promises";
import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import { MESSAGE } from "../../shared/protocol.js";
import { seeded } from "../support/random.js";

const sdk = new Client(process.argv[2]);
const FLOOD_PER_SECOND = 5000;
const FLOOD = ["back 0.1", "step 3", "status", "pause", "mark x", "list", "commit", "nonsense"];

async function seat(joining: Promise<any>) {
  const room = await joining;
  room.reconnection.enabled = false;
  return { room, remote: connect(room) };
}

/** Keeps one room busy. A `lasting` room is never left empty, so a slow leak in it adds up. */
async function table(seed: number, until: number, count: (what: string) => void) {
  const random = seeded(seed);
  const lasting = seed % 4 !== 0;
  const players: Awaited<ReturnType<typeof seat>>[] = [];
  const join = async () => {
    const roomId = players[0]?.room.roomId;
    // On a machine that is short of CPU, Colyseus gives a seat up before its player is let in.
    const player = await seat(roomId ? sdk.joinById(roomId) : sdk.create("arena")).catch(
      () => undefined,
    );
    if (player) players.push(player);
    count(player ? "joins" : "failedJoins");
  };
  const leave = async (index: number) => {
    const [{ room }] = players.splice(index, 1);
    if (!room.connection.isOpen) return count("cutOff");
    const polite = random.chance(0.5);
    count(polite ? "leaves" : "drops");
    if (polite) return room.leave();
    await new Promise((gone) => (room.onLeave(gone), room.connection.transport.ws.terminate()));
  };
  const run = (text: string) =>
    players[0].remote.run(text).then(
      () => count(text.split(" ")[0]),
      // The host may have just left, in any state, and the server may not have heard yet.
      ({ code }) => count(["wrong_state", "unauthorized"].includes(code) ? "refused" : `!${code}`),
    );
  const comeOrGo = () =>
    players.length === 1 || (players.length < 3 && random.chance(0.2))
      ? join()
      : leave(random.below(players.length));
  const rewind = async () => {
    await run(`back ${0.5 + random.below(40) / 10}`);
    for (let seeks = random.below(6); seeks > 0; seeks--) {
      await sleep(random.below(200));
      await run(`step ${random.below(60) - 30}`);
    }
    if (random.chance(0.15)) await comeOrGo();
    await run(random.chance(0.6) ? "commit" : "cancel");
    await run("resume");
  };

  await sleep(random.below(5000));
  while (Date.now() < until) {
    while (players[0]?.remote.connected === false) await leave(0);
    if (players.length === 0) await join();
    if (players.length === 0) continue;
    const input = { x: random.next() * 2 - 1, y: random.next() * 2 - 1, fire: random.chance(0.5) };
    random.pick(players).room.send("input", input);
    if (players[0].remote.status.state === "scrubbing") await run("cancel");
    if (players[0].remote.frozen) await run("resume");
    const roll = random.next();
    if (roll < 0.04) await rewind();
    else if (roll < 0.08) await comeOrGo();
    else if (roll < 0.09 && !lasting) {
      // Some rooms are abandoned in the middle of a scrub.
      if (random.chance(0.5)) await run("back 1");
      while (players.length > 0) await leave(0);
    }
    await sleep(500 + random.below(1000));
  }
  return async () => {
    while (players.length > 0) await leave(0);
  };
}

let departures: (() => Promise<unknown>)[] = [];
let flooder: any;

const jobs: Record<string, (...args: any[]) => Promise<unknown>> = {
  async play(rooms: number, forMs: number) {
    const counts: Record<string, number> = {};
    const count = (what: string) => void (counts[what] = (counts[what] ?? 0) + 1);
    const until = Date.now() + forMs;
    departures = await Promise.all(Array.from({ length: rooms }, (_, i) => table(i, until, count)));
    return counts;
  },

  /** Opens a room to flood and a room to watch, and gives the id of the second. */
  async pair() {
    flooder = await sdk.create("arena");
    const watched = await sdk.create("arena");
    departures = [() => flooder.leave(), () => watched.leave()];
    return watched.roomId;
  },

  /** Sends commands as the host without waiting for answers, then moves to a fresh room. */
  async flood(forMs: number) {
    const random = seeded(forMs);
    const began = performance.now();
    let [sent, answered] = [0, 0];
    flooder.onMessage(MESSAGE.reply, () => answered++);
    for (let tookMs = 0; tookMs < forMs; tookMs = performance.now() - began) {
      while (sent < (tookMs / 1000) * FLOOD_PER_SECOND) {
        const text = random.chance(0.5) ? `seek ${random.below(300)}` : random.pick(FLOOD);
        flooder.send(MESSAGE.command, { id: sent++, text });
      }
      await sleep(2);
    }
    await flooder.leave();
    flooder = await sdk.create("arena");
    return { sent, answered };
  },

  leave: () => Promise.all(departures.map((depart) => depart())),
};

process.on("message", async ([name, ...args]: any) => process.send!([await jobs[name](...args)]));
process.on("disconnect", () => process.exit());
process.send!([]);
