import { definePlugins, Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { Match, MemoryTapeStore, recordings, roles } from "doover";
import { DoOver, hostOnly } from "doover/colyseus";
import { openTape } from "doover/tape";
import { afterAll, beforeAll, expect, test } from "vitest";
import { COMMAND_NAMES } from "../../../shared/commands.js";
import { startServer, until, type Player, type TestServer } from "../../support/rooms.js";
import { has } from "../../support/version.js";

const State = schema({ count: t.number().default(0), phase: t.string().default("") }, "Counted");

let server: TestServer;
beforeAll(async () => void (server = await startServer()));
afterAll(() => server.stop());

const outcome = (player: Player, text: string) =>
  player.remote.run(text).then(
    () => "ok",
    (error) => error.code,
  );

/** A counter that runs by itself, with Ann, Bob and Cat in it. Ann and Bob are one team. */
async function start(options = {}, withMatch = false) {
  const store = new MemoryTapeStore();
  class Counter extends Room {
    state = new State();
    plugins = definePlugins([
      new DoOver({
        store,
        resumeCountdownMs: 0,
        authorize: roles({ player: ["pause"] }),
        identify: (client) => client.userData.name,
        role: (client) => client.userData?.role,
        ...options,
      }),
    ]);
    match?: Match;
    onCreate() {
      this.setFixedTimestep(() => void this.state.count++, 100);
      if (!withMatch) return;
      const show = ({ phase, round }: Match) => void (this.state.phase = `${phase} ${round}`);
      const seconds = { countdown: 0.05 };
      const { doover } = this.plugins;
      this.match = new Match({ doover, rounds: 2, seconds, onCountdown: show, onRound: show });
      this.match.start();
    }
    onJoin(client: any, joinOptions: any) {
      client.userData = joinOptions;
      this.match?.join(joinOptions.name, { spectator: joinOptions.role !== undefined });
    }
    onDrop(client: any) {
      this.allowReconnection(client, 60).catch(() => undefined);
    }
  }
  const made = await server.create(Counter);
  const errors: unknown[] = [];
  made.doover.on("error", (error: unknown) => errors.push(error));
  const ann = await made.join({ name: "ann", team: "red" });
  const bob = await made.join({ name: "bob", team: "red" });
  const cat = await made.join({ name: "cat", team: "blue" });
  const status = () => made.doover.status();
  const play = async (ticks = 10) => {
    const goal = status().headTick + ticks;
    await until(() => status().headTick >= goal);
  };
  if (!withMatch) await play();
  return { ...made, store, errors, ann, bob, cat, status, play };
}

const byTeam = { team: (client: any) => client.userData.team };

test("the host leaves mid-scrub, and the next player finishes it", async () => {
  const { ann, bob, cat, leave, join, settle, status, room } = await start();
  const fan = await join({ name: "fan", role: "spectator" });
  expect([ann, bob, fan].map(({ remote }) => remote.role)).toEqual(["host", "player", "spectator"]);
  const { tick } = await ann.remote.run("step -5");
  expect(await outcome(bob, "commit")).toBe("unauthorized");
  await leave(ann);
  await until(() => bob.remote.role === "host" && bob.remote.can("commit"));
  expect(status()).toMatchObject({ state: "scrubbing", tick });
  await bob.remote.run("commit");
  await settle();
  expect(cat.room.state.count).toBe(room.state.count);
  expect(await bob.remote.run("resume")).toMatchObject({ state: "recording", take: 2 });
});

test("hostOnly passes over a spectator, and waits for a host whose seat is held", async () => {
  const role = ({ userData }: any) => (userData?.name === "ann" ? "spectator" : undefined);
  const { ann, bob, cat, drop, reconnect } = await start({ authorize: hostOnly(), role });
  expect(await outcome(ann, "pause")).toBe("unauthorized");
  await drop(bob);
  expect(await outcome(cat, "pause")).toBe("unauthorized");
  expect(await outcome(await reconnect(bob), "pause")).toBe("ok");
});

test("S4: a team's pause stays spent after a rewind to before it, and so does the audit log", async () => {
  const made = await start({ ...byTeam, pauseQuota: { count: 1 } });
  const { ann, bob, cat, doover, status, play, settle, store } = made;
  const before = status().headTick;
  await play();
  await bob.remote.run("pause");
  await ann.remote.run(`seek ${before}`);
  await ann.remote.run("commit");
  await ann.remote.run("resume");
  await settle();
  expect([ann, bob, cat].map(({ remote }) => remote.pausesLeft)).toEqual([0, 0, 1]);
  expect([await outcome(ann, "back 1"), await outcome(bob, "pause")]).toEqual(["quota", "quota"]);
  expect(await outcome(bob, "commit")).toBe("unauthorized");
  const { tapeId } = await doover.save();
  const { audit } = (await openTape(await store.open(tapeId))).info;
  expect(audit).toContainEqual(expect.objectContaining({ by: "bob", command: "pause" }));
  expect(audit).toContainEqual(expect.objectContaining({ command: "commit", toTick: before }));
});

test("two people at once: one pause is charged, one vote opens, and one commit happens", async () => {
  const options = { pauseQuota: true, vote: true, authorize: async () => true };
  const { ann, bob, cat, status, settle, errors } = await start(options);
  const both = async (text: string) =>
    (await Promise.all([outcome(ann, text), outcome(bob, text)])).sort();
  expect(await both("pause")).toEqual(["ok", "ok"]);
  await settle();
  expect([ann.remote.pausesLeft, bob.remote.pausesLeft].sort()).toEqual([1, 2]);
  expect(await both("propose 0.05")).toEqual(["ok", "wrong_state"]);
  await Promise.all([both("vote yes"), outcome(cat, "vote yes")]);
  await until(() => status().state === "paused");
  await ann.remote.run("step -1");
  expect(await both("commit")).toEqual(["ok", "wrong_state"]);
  expect([status().take, errors]).toEqual([3, []]);
});

test("everyone sees a proposal, a spectator has no say, and the majority commits it", async () => {
  const made = await start({ vote: true, resumeWhenReady: true, ...byTeam });
  const { ann, bob, cat, join, doover, play, settle, room, status } = made;
  const fan = await join({ name: "fan", role: "spectator" });
  await play(2);
  const { tick } = await doover.mark("foul");
  await play();
  await cat.remote.run("propose foul");
  await settle();
  expect(fan.remote.status.vote).toMatchObject({ by: "cat", tick, voters: 3, needed: 2 });
  expect(fan.room.state.count).toBe(room.state.count);
  for (const text of ["vote yes", "propose 1", "ready"])
    expect(await outcome(fan, text)).toBe("unauthorized");
  await bob.remote.run("vote yes");
  await until(() => ann.remote.status.ready);
  expect(ann.remote.status).toMatchObject({ state: "paused", take: 2, headTick: tick });

  expect([ann.remote.can("resume"), await outcome(ann, "resume")]).toEqual([false, "unauthorized"]);
  const { ready } = await bob.remote.run("ready");
  expect(ready).toEqual({ ready: ["red"], waiting: ["blue"] });
  await cat.remote.run("ready");
  await until(() => status().state === "recording");

  const referee = await join({ name: "ref", role: "referee" });
  await bob.remote.run("pause");
  expect(await referee.remote.run("resume")).toMatchObject({ state: "recording" });
});

test("a drop pauses the match and the reconnection resumes it; a leave does not pause", async () => {
  const { ann, bob, cat, drop, reconnect, leave, status } = await start({
    pauseOnDropSeconds: 600,
  });
  await leave(cat);
  expect(status().state).toBe("recording");
  await drop(bob);
  await until(() => ann.remote.status.pauseEndsInMs);
  expect(ann.remote.status).toMatchObject({ state: "paused", pausedBy: "server" });
  await reconnect(bob);
  await until(() => status().state === "recording");
});

test("the longest pause frees a match whose host dropped mid-scrub", async () => {
  const { ann, bob, drop } = await start({ maxPauseSeconds: 0.5 });
  const { headTick } = await ann.remote.run("step -5");
  await drop(ann);
  await until(
    () => bob.remote.status.state === "recording" && bob.remote.status.headTick >= headTick,
  );
  expect(bob.remote.status.take).toBe(1);
});

// It counts on ticks of exactly 10 ms, which only a fixed step gives.
test.runIf(has.newest)(
  "clients see the furthest rewind and the barrier, and cannot cross either",
  async () => {
    const { ann, doover, play } = await start({ maxRewindSeconds: 0.08 });
    const shown = await ann.remote.run("seek 0");
    expect([shown.tick, shown.oldestTick]).toEqual([shown.headTick - 8, shown.headTick - 8]);
    await ann.remote.run("cancel");
    await doover.barrier("payout");
    expect((await ann.remote.run("step -1")).barrier).toMatchObject({ label: "payout" });
    expect(await outcome(ann, "commit")).toBe("barrier");
    await ann.remote.run("cancel");
    await ann.remote.run("resume");
    await play();
  },
);

const EVERY_POLICY = {
  pauseQuota: { count: 1000 },
  vote: true,
  resumeWhenReady: true,
  pauseOnDropSeconds: 600,
  maxPauseSeconds: 600,
  maxRewindSeconds: 30,
};
const ARGUMENTS: Record<string, string> = {
  back: "0.02",
  step: "-1",
  to: "0",
  seek: "1",
  mark: "m",
  name: "final",
  speed: "2",
  propose: "0.02",
  vote: "no",
};
const ROUTES: Record<string, string[]> = {
  recording: [],
  paused: ["pause"],
  scrubbing: ["step -2"],
  voting: ["propose 0.02"],
  reviewing: ["pause", "load"],
  ended: ["stop"],
  idle: ["stop", "save"],
};

test.concurrent.each(Object.keys(ROUTES))(
  "S3: with every policy on, each command in %s works or has a code, and the host can go",
  async (state) => {
    const { doover, status, errors, join, leave, ann, bob, cat, play, room } =
      await start(EVERY_POLICY);
    const { tapeId } = await doover.save();
    const withArgument = (name: string) =>
      `${name} ${["load", "name"].includes(name) ? tapeId : ""} ${ARGUMENTS[name] ?? ""}`;
    const players = [ann, bob, cat];
    for (const name of COMMAND_NAMES) {
      const [host] = players;
      for (const text of ROUTES[state])
        await host.remote.run(text.includes(" ") ? text : withArgument(text));
      expect(status().vote ? "voting" : status().state).toBe(state);
      expect(["ok", "wrong_state", "unauthorized"]).toContain(
        await outcome(host, withArgument(name)),
      );
      await leave(players.shift()!);
      // The players who are left get it running, with no help from server code.
      await until(async () => {
        const { state: now, vote } = status();
        const way = {
          idle: "arm",
          ended: "save",
          scrubbing: "cancel",
          reviewing: "cancel",
          paused: "ready",
        };
        const text = vote ? "vote no" : way[now as keyof typeof way];
        for (const player of text ? players : []) await outcome(player, text);
        return now === "recording";
      });
      players.push(await join({ name: `after-${name}` }));
      await play(3);
    }
    expect(errors).toEqual([]);
    await room.disconnect();
  },
);

test("S8: a vote goes back across a round and an elimination, with every policy on", async () => {
  const { room, doover, ann, bob, cat, status, play, settle, errors } = await start(
    EVERY_POLICY,
    true,
  );
  const { match } = room;
  expect([status().state, ann.remote.can("arm")]).toEqual(["idle", false]);
  await expect(ann.remote.run("arm")).rejects.toThrow("a Match begins the recording");
  match.next();
  await until(() => match.phase === "round");
  match.eliminate("cat");
  await play();
  await doover.mark("two left");
  const then = { state: room.state.toJSON(), now: doover.now() };
  match.eliminate("bob");
  await until(() => room.state.phase === "round 2");
  expect(match.playing).toEqual(["ann", "bob", "cat"]);

  await bob.remote.run("propose 'two left'");
  await cat.remote.run("vote yes");
  await until(() => status().take === 2);
  await settle();
  expect([match.phase, match.round, match.playing, match.spectators]).toEqual([
    "round",
    1,
    ["ann", "bob"],
    ["cat"],
  ]);
  expect({ state: ann.room.state.toJSON(), now: doover.now() }).toEqual(then);
  expect(status().markers.map(({ label }: any) => label)).toEqual(["round 1", "two left"]);
  expect([bob.remote.pausesLeft, errors]).toEqual([999, []]);
});

test("recordings knows a room while it lives, and nothing of it afterwards", async () => {
  for (const other of recordings.active()) await recordings.stop(other);
  expect([recordings.anyRecording(), recordings.anyFrozen()]).toEqual([false, false]);
  const { room, doover, ann } = await start();
  expect(recordings.get(room.roomId)).toBe(doover);
  expect(recordings.active()).toEqual([doover]);
  expect([recordings.isFrozen(room.roomId), recordings.anyRecording()]).toEqual([false, true]);
  await ann.remote.run("back 1");
  expect([recordings.isFrozen(room.roomId), recordings.anyFrozen()]).toEqual([true, true]);
  expect(await recordings.stop(room.roomId)).toMatchObject({ state: "ended" });
  await doover.discard();
  await doover.arm();
  await doover.pause();
  await room.disconnect();
  expect([recordings.get(room.roomId), recordings.active(), recordings.anyFrozen()]).toEqual([
    undefined,
    [],
    false,
  ]);
  await expect(recordings.stop(room.roomId)).rejects.toMatchObject({ code: "no_room" });
});
