import assert from "node:assert/strict";
import { replayRoom } from "doover/testing";
import { seeded, type Random } from "../../support/random.js";
import { turn } from "../match.js";
import type { Scenario } from "../run.js";
import { bankWith } from "./game.js";
import { QUOTA, Table } from "./table.js";

const STOP_PLAY = ["pause", "back", "undo", "redo", "propose"];
const REFUSALS = ["wrong_state", "unauthorized", "quota", "rate_limited", "bad_argument"];

/** Someone who is here gives a command. It says whether that was carried out. */
async function command(table: Table, random: Random, text: string) {
  const person = random.pick(table.connected);
  if (!person) return false;
  const [name] = text.split(" ");
  const { state, resumeInMs, vote } = table.doover.status();
  const stopsPlay = STOP_PLAY.includes(name) && (state === "recording" || resumeInMs !== null);
  table.isRedoing = name === "redo";
  if (name === "propose" && !vote) {
    table.voters = table.connected.map((one) => one.name);
    table.inFavour.clear();
    table.inFavour.add(person.name);
  }
  const wasInFavour = table.inFavour.has(person.name);
  const say = (yes: boolean) => table.inFavour[yes ? "add" : "delete"](person.name);
  if (name === "vote") say(text === "vote yes");
  const code = await table.finish(
    person.remote!.run(text).then(
      () => undefined,
      (error) => error.code,
    ),
  );
  if (name === "vote" && code) say(wasInFavour);
  table.isRedoing = false;
  assert(!code || REFUSALS.includes(code), `"${text}" gave ${code}.`);
  if (code === "quota")
    assert.equal(person.pausesUsed, QUOTA, "A pause was refused within the quota.");
  if (stopsPlay && !code) person.pausesUsed++;
  return !code;
}

/** Someone crashes, leaves, reconnects, or comes back under a new session. */
async function connection(table: Table, random: Random) {
  const person = random.pick(table.people);
  const { player } = person;
  if (player?.connected) await (random.chance(0.75) ? player.drop() : player.leave());
  else if (player && table.headless.time.holds.has(player.sessionId) && random.chance(0.4))
    await player.reconnect();
  else await table.join(person);
}

async function undo(table: Table, random: Random) {
  const { state } = table.headless.room;
  const before = state.moves;
  if (!(await command(table, random, "undo"))) return;
  // With a loop, the moves of one tick go together.
  if (table.rules.loop) assert(state.moves <= before);
  else assert.equal(state.moves, before - 1, "`undo` takes back one move.");
}

function goOn(table: Table, random: Random) {
  const { state, vote } = table.doover.status();
  if (vote) return command(table, random, random.chance(0.75) ? "vote yes" : "vote no");
  if (state === "recording") return table.pass(50);
  return command(
    table,
    random,
    state === "paused" ? "resume" : random.pick(["commit", "commit", "cancel"]),
  );
}

const ACTIONS: Record<string, [number, (table: Table, random: Random) => Promise<unknown>]> = {
  tick: [20, (table, random) => table.pass(random.pick([16, 50, 125, 600]))],
  goOn: [22, goOn],
  message: [
    22,
    async (table, random) =>
      random
        .pick(table.connected)
        ?.player!.send(random.chance(0.85) ? "earn" : "wave", 1 + random.below(99)),
  ],
  connection: [20, connection],
  pause: [1, (table, random) => command(table, random, "pause")],
  back: [4, (table, random) => command(table, random, `back ${random.below(24) / 8}`)],
  undo: [3, undo],
  redo: [4, (table, random) => command(table, random, "redo")],
  propose: [2, (table, random) => command(table, random, `propose ${random.pick(["undo", 1, 2])}`)],
};

/** Rooms with and without a loop, votes, quotas, `undo`, `redo`, and people who come back. Each tape must replay. */
export const people: Scenario = {
  name: "people",
  weights: Object.fromEntries(Object.entries(ACTIONS).map(([kind, [weight]]) => [kind, weight])),
  rewinds: ["back", "undo", "redo", "propose"],
  async play(seed, steps, { clock, progress, failures }) {
    const table = new Table(seed, clock, failures);
    await table.open();
    try {
      for (const [kind, stepSeed] of steps) {
        await ACTIONS[kind][1](table, seeded(stepSeed));
        await turn();
        if (failures.length > 0) return;
        table.check();
        progress.step++;
      }
      const { tapeId } = await table.finish(table.doover.stop());
      await table.finish(table.doover.save());
      const replay = await replayRoom(bankWith(table.rules), await table.store.open(tapeId!));
      await table.finish(replay.dispose());
      const { divergence, threw } = replay.result;
      assert.deepEqual({ divergence, threw }, { divergence: null, threw: null });
    } finally {
      await table.finish(table.headless.abandon());
    }
  },
};
