import assert from "node:assert/strict";
import { connect } from "doover/client";
import type { Random } from "../support/random.js";
import { has } from "../support/version.js";
import { finishRecording } from "./endings.js";
import { mayCommand, turn, type Match, type Seated } from "./match.js";

const LABELS = ["goal", "round", "foul"];

export async function tick(match: Match, random: Random) {
  const { model, room, rig } = match;
  const deltaMs = random.pick([16, 17, 50, 50, 125, 600]);
  await match.pass(deltaMs);
  rig.random = random;
  match.headless.advance(deltaMs);
  if (model.state !== "recording") return;
  model.present = match.copy();
  const { live } = (match.doover as any).parts.control;
  const whole = live.restorePointBefore(live.headTick) === live.headTick;
  assert(whole || !model.isDue(deltaMs), "A restore point was due.");
  model.record(deltaMs, whole);
  model.stirred = false;
  const now = match.doover.now();
  for (const dueAt of room.alarms.values()) assert(dueAt > now, "T2: a timer did not fire.");
}

/** While frozen, it must change nothing (C4). */
async function message(match: Match, random: Random) {
  const { model, rig } = match;
  rig.random = random;
  random.pick(match.connected)?.player.send("move");
  if (model.state !== "recording") return;
  model.present = match.copy();
  model.stirred = true;
}

/** Someone joins, leaves, drops, comes back or is given up on. */
async function connection(match: Match, random: Random, busy?: Seated) {
  const { seated } = match;
  const seat = random.pick([...seated.values()].filter((other) => other !== busy));
  if (!seat || (seated.size < 4 && random.chance(0.35))) return match.join();
  const { player } = seat;
  // Colyseus holds no seat for someone who drops before they have been sent the state.
  if (random.chance(0.6) && (seat.away || !player.client._enqueuedMessages)) {
    seat.away = !seat.away;
    await (seat.away ? player.drop() : player.reconnect());
    // The SDK of 0.16 comes back as a new room, which the game passes to `connect` again.
    if (!seat.away && !has.dropHooks) {
      seat.remote.close();
      seat.remote = connect(player);
    }
  } else {
    seated.delete(player.sessionId);
    seat.remote.close();
    if (seat.away) match.headless.time.expire(player.sessionId);
    else await player.leave();
  }
  await turn();
  await turn();
}

/** Gives a command, as the server or as a player, and holds its answer against the model's. */
export async function command(match: Match, random: Random, name: string, argument?: unknown) {
  const { model, doover } = match;
  const seat = random.chance(0.5) ? random.pick(match.connected) : undefined;
  const text = `${name} ${argument ?? ""}`;
  const allowed = !seat || mayCommand(seat.player.sessionId);
  const wasShowing = model.state === "scrubbing";
  // Someone who comes in meanwhile is sent the state only once it is whole.
  let watching = match.connected;
  const commits = allowed && name === "commit" && wasShowing;
  const take = model.take + Number(commits);
  const answer = (seat?.remote ?? doover).run(text).then(
    () => undefined,
    (error: { code: string }) => error.code,
  );
  match.catchUp();
  // The model commits when the room does, since players may come and go while it waits.
  const expected = commits ? undefined : allowed ? model.run(name, argument) : "unauthorized";
  const headTick = model.headTick;
  const code = await match.finish(answer, async () => {
    if (!doover.status().loading) return;
    // W7: until the restore, the world is whole, at the position before.
    const { copy } = model.ticks[doover.status().tick];
    watching = watching.filter((other) => match.connected.includes(other));
    match.checkClients(wasShowing ? copy : { ...copy, company: model.present.company }, watching);
    if (random.chance(0.2)) await connection(match, random, seat);
  });
  match.catchUp();
  assert.equal(model.take, take);
  if (name === "save" && code === "store_failed" && match.excused.has(code)) return;
  assert.equal(code, expected, `"${text}" gave ${code}, not ${expected}.`);
  if (name === "save" && !code) assert(doover.status().durableTick >= headTick, "P3: not saved.");
}

function seek(match: Match, random: Random) {
  const [name, argument] = random.pick<[string, unknown]>([
    ["seek", random.below(match.model.headTick + 3)],
    ["step", random.below(13) - 8],
    ["step", random.below(13) - 8],
    ["back", random.below(12) / 8],
    ["to", random.pick(LABELS)],
  ]);
  return command(match, random, name, argument);
}

/** Seeks that pile up, with no patch between them. */
async function drag(match: Match, random: Random) {
  const answers = Array.from({ length: 2 + random.below(3) }, () => {
    const target = match.model.headTick - random.below(Math.min(40, match.model.headTick + 1));
    const answer = match.doover.seek(target);
    match.catchUp();
    match.model.run("seek", target);
    return answer;
  });
  await match.finish(Promise.all(answers));
}

/** A restore that throws leaves the position as it was (W8). */
async function brokenSeek(match: Match, random: Random) {
  if (match.model.state !== "scrubbing") return;
  match.excused.add("restore_failed");
  match.rig.breaksOnce = true;
  const answer = match.doover.seek(random.below(match.model.headTick + 1));
  await assert.rejects(match.finish(answer), { code: "restore_failed" });
}

async function diskChange({ store, excused }: Match, random: Random) {
  excused.add("store_failed");
  store.heal();
  random.pick([
    () => (store.health.faultOdds = random.pick([0.05, 0.3, 1])),
    () => (store.health.writeMs = random.pick([30, 2000])),
    () => (store.simulated.freeBytes = 0),
    () => undefined,
    () => undefined,
  ])();
}

/** Does what a full window would. The room says which ticks it gave up, and those must be few enough. */
async function thin(match: Match, random: Random) {
  const { doover, model } = match;
  if (model.state !== "recording") return;
  const { live } = (doover as any).parts.control;
  const { oldestTick, headTick, ticks } = model;
  live.segmenter.budget.evictBefore(oldestTick);
  live.journal.trackers.replaced.thin(1 + random.below(200), 1, oldestTick);
  for (let tick = oldestTick; tick <= headTick; tick++) {
    const landing = live.restorePointBefore(tick);
    if (landing === tick || !ticks[tick].whole) continue;
    ticks[tick].thinned = true;
    assert(ticks[tick].timeMs - ticks[landing].timeMs < 500, "Too many ticks were thinned out.");
    assert(!model.markers.some((marker) => marker.tick === tick), "A marker was thinned out.");
  }
  if (random.chance(0.5)) await command(match, random, "seek", oldestTick + random.below(20));
}

/** What a host would do next to get the match going again. */
function goOn(match: Match, random: Random) {
  const { state } = match.model;
  if (state === "recording") return tick(match, random);
  return command(match, random, state === "paused" ? "resume" : random.pick(["commit", "cancel"]));
}

type Action = (match: Match, random: Random) => Promise<unknown>;

/** Each kind of step, with its weight. */
export const ACTIONS = {
  tick: [40, tick],
  goOn: [28, goOn],
  message: [5, message],
  connection: [7, connection],
  seek: [7, seek],
  drag: [1, drag],
  brokenSeek: [1, brokenSeek],
  mark: [1.5, (match, random) => command(match, random, "mark", random.pick(LABELS))],
  command: [
    3,
    (match, random) =>
      command(match, random, random.pick(["pause", "resume", "commit", "cancel", "save"])),
  ],
  slice: [1, async ({ rig }, random) => (rig.prepareMs = random.pick([0, 0, 30, 100]))],
  thin: [1, thin],
  disk: [1.5, diskChange],
  rearm: [0.15, (match, random) => finishRecording(match, random, "stop")],
} satisfies Record<string, [number, Action]>;

export type Kind = keyof typeof ACTIONS;

/** The kinds that restore a tick. A run without them is the control. */
export const REWINDS: Kind[] = ["seek", "drag", "brokenSeek", "thin"];
