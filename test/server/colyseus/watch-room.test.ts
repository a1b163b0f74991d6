import { Room } from "@colyseus/core";
import { StateView, schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { connect } from "doover/client";
import { watchRoom } from "doover/colyseus";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { TimeSlicer } from "../../../shared/time-slicer.js";
import { WireIds } from "../../../shared/watch/wire-ids.js";
import { WireState } from "../../../shared/watch/wire-state.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();
const STEP_MS = 50;
const DELAY_MS = 3000;
const Dot = schema({ n: t.int32(), secret: t.string().view() }, "Dot");
const Race = schema({ n: t.int32().default(0), playedAt: t.float64(), dots: t.map(Dot) }, "Race");

let spectators: any[] = [];
let defined = 0;
beforeEach(() => {
  const start = Date.now() - performance.now();
  vi.spyOn(performance, "now").mockImplementation(() => Date.now() - start);
  // The slicer goes by the real clock, so on a slow machine it would need more turns than `flow` gives.
  vi.spyOn(TimeSlicer.prototype, "due", "get").mockReturnValue(false);
});
afterEach(async () => {
  for (const { room } of spectators) if (room.connection.isOpen) await room.leave();
  spectators = [];
});

/** Lets simulated time pass, and what was sent meanwhile arrive. */
async function flow(ms: number) {
  for (let left = ms; left > 0; left -= STEP_MS) {
    pass(STEP_MS);
    for (let turns = 0; turns < 3; turns++) await new Promise(setImmediate);
  }
  for (const { room, remote } of spectators) if (room.connection.isOpen) await remote.run("status");
}

/** Each step says when it was played. A dot comes every second, and lives for three. */
async function race(watching: object = {}, loops = true, recording: object = {}) {
  const store = new MemoryTapeStore();
  const game = await create(
    class extends Room {
      state = new Race();
      autoDispose = false;
      plugins = withDoOver({ store, recordMessages: true, ...recording });
      onCreate() {
        this.onMessage("move", () => this.step());
        this.onMessage("chat", (_client, text) => this.broadcast("chat", text));
        if (loops) this.setSimulationInterval(() => this.step(), STEP_MS);
      }
      onJoin(client: any) {
        const dot = new Dot({ n: 0, secret: `secret of ${client.sessionId}` });
        this.state.dots.set(client.sessionId, dot);
        (client.view = new StateView()).add(dot);
      }
      step() {
        const { dots } = this.state.assign({ n: this.state.n + 1, playedAt: Date.now() });
        const { n } = this.state;
        if (n % 20 !== 0) return;
        dots.set(`d${n}`, new Dot({ n }));
        if (dots.has(`d${n - 60}`)) dots.delete(`d${n - 60}`);
        this.broadcast("lap", n);
      }
    },
  );
  const name = `watch${defined++}`;
  const { server, sdk } = create.server();
  const errors: unknown[] = [];
  const onError = (error: unknown) => errors.push(error);
  const options = { store, authorize: () => true, delaySeconds: DELAY_MS / 1000, onError };
  server.define(name, watchRoom({ ...options, ...watching }));
  async function watch(joinOptions: object = { roomId: game.room.roomId }) {
    const room: any = await sdk.joinOrCreate(name, joinOptions);
    const frames: Buffer[] = [];
    room.connection.transport.ws.addEventListener("message", ({ data }: any) =>
      frames.push(Buffer.from(new Uint8Array(data))),
    );
    const spectator = {
      room,
      remote: connect(room),
      frames,
      heard: [] as unknown[],
      jumps: [] as number[],
      youngestMs: Infinity,
    };
    for (const type of ["lap", "chat"])
      room.onMessage(type, (data: unknown) => spectator.heard.push(data));
    spectator.remote.on("jump", ({ tick }) => spectator.jumps.push(tick));
    room.onStateChange(({ playedAt = 0 }) => {
      spectator.youngestMs = Math.min(spectator.youngestMs, Date.now() - playedAt);
    });
    await spectator.remote.run("status");
    spectators.push(spectator);
    return spectator;
  }
  return { ...game, store, watch, failures: errors };
}

test("it cannot be made without authorize, or with a bad option", () => {
  const store = new MemoryTapeStore();
  const authorize = () => true;
  expect(() => watchRoom({ store } as any)).toThrow("needs authorize");
  expect(() => watchRoom({ authorize } as any)).toThrow("needs the store");
  for (const delaySeconds of [-1, NaN, "30"])
    expect(() => watchRoom({ store, authorize, delaySeconds } as any)).toThrow(
      "delaySeconds is a number",
    );
  expect(() => watchRoom({ store, authorize, delay: 30 } as any)).toThrow('no option "delay"');
});

test("a spectator waits for the delay, then follows the match that far behind, with its messages", async () => {
  const game = await race();
  const { room, remote, heard } = await game.watch();
  await flow(DELAY_MS - 100);
  expect(remote.status).toMatchObject({
    loading: true,
    live: { following: true, delaySeconds: 3 },
  });
  expect(room.state.n).toBeUndefined();
  await expect(remote.run("seek 1")).rejects.toMatchObject({ code: "wrong_state" });
  await flow(2000);
  for (let i = 0; i < 30; i++) {
    await flow(100);
    expect(Date.now() - room.state.playedAt).toBeGreaterThanOrEqual(DELAY_MS);
    expect(Date.now() - room.state.playedAt).toBeLessThan(DELAY_MS + 500);
  }
  expect(heard).toEqual([20, 40, 60, 80]);
  expect(game.failures).toEqual([]);
});

test("no command, and no tape's id, gets a tick or a marker that is newer than the delay", async () => {
  const game = await race();
  await flow(6000);
  await game.doover.mark("too new");
  await game.doover.save();
  const { tapeId } = game.doover.status();
  for (const spectator of [await game.watch(), await game.watch({ tape: tapeId })]) {
    const { remote, frames } = spectator;
    for (const text of [
      "seek 9999",
      "step 9999",
      "to 999",
      "to end",
      "back 1",
      "speed 4",
      "play",
      "cancel",
    ]) {
      await remote.run(text);
      await flow(50);
    }
    await expect(remote.run("to too new")).rejects.toThrow("This tape has none");
    for (const text of [`load ${tapeId}`, "list", "resume", "commit", "mark x"])
      await expect(remote.run(text)).rejects.toMatchObject({ code: "unauthorized" });
    expect(spectator.youngestMs).toBeGreaterThanOrEqual(DELAY_MS);
    expect(spectator.youngestMs).toBeLessThan(DELAY_MS + 1500);
    expect(remote.status).toMatchObject({ markers: [], tapeId: null });
    expect(Buffer.concat(frames).includes(tapeId)).toBe(false);
  }
});

test("the end of a match is delayed too, and its tape is then a replay like any other", async () => {
  const game = await race();
  await flow(5000);
  const follower = await game.watch();
  const { tapeId, headTick } = await game.doover.stop();
  await game.doover.save();
  await game.room.disconnect();
  const early = await game.watch({ tape: tapeId });
  expect((await early.remote.run("to end")).tick).toBeLessThanOrEqual(
    headTick - DELAY_MS / STEP_MS,
  );
  await flow(DELAY_MS + 2000);
  // Colyseus takes real time to give up a call to a room that has gone.
  await until(async () => (await flow(100), !follower.remote.status.live), Infinity);
  await flow(200);
  for (const { room, remote, youngestMs } of [follower, early]) {
    expect(remote.status).toMatchObject({ tick: headTick, playing: false, tapeId });
    expect(room.state.n).toBe(headTick);
    expect(youngestMs).toBeGreaterThanOrEqual(DELAY_MS);
  }
});

test("one spectator pauses, goes back, replays slowly and catches up, and nobody else notices", async () => {
  const game = await race();
  await flow(8000);
  const [steady, restless] = [await game.watch(), await game.watch()];
  await flow(1000);
  const dot = restless.room.state.dots.get("d100");
  expect(dot.n).toBe(100);
  const { tick } = await restless.remote.run("pause");
  await flow(500);
  expect(restless.room.state.n).toBe(tick);
  await restless.remote.run("back 0.5");
  await restless.remote.run("speed 0.5");
  await restless.remote.run("play");
  await flow(500);
  expect(restless.room.state.n).toBe(tick - 5);
  expect((await restless.remote.run("cancel")).live?.following).toBe(true);
  await flow(200);
  expect(restless.room.state.toJSON()).toEqual(steady.room.state.toJSON());
  expect(restless.room.state.dots.get("d100")).toBe(dot);
  await flow(3000);
  expect(restless.room.state.toJSON()).toEqual(steady.room.state.toJSON());
  expect(steady.jumps).toEqual([]);
  expect(game.doover.status()).toMatchObject({ state: "recording", by: "server" });
});

test("spectators who are at one position share its patches, also after going their own ways", async () => {
  const game = await race();
  await flow(5000);
  const crowd = [];
  for (let i = 0; i < 6; i++) crowd.push(await game.watch());
  for (const [i, { remote }] of crowd.entries()) await remote.run(`seek ${i * 5}`);
  for (const { remote } of crowd) await remote.run("cancel");
  await flow(1000);
  const patchTo = vi.spyOn(WireState.prototype, "patchTo");
  const before = crowd[0].room.state.n;
  await flow(1000);
  expect(crowd.map(({ room }) => room.state.n - before)).toEqual(Array(6).fill(20));
  expect(patchTo.mock.calls.length).toBeLessThanOrEqual(22);
});

test("a pause and a do-over reach spectators after the delay, as what they are", async () => {
  const game = await race();
  await flow(8000);
  const [follower, behind] = [await game.watch(), await game.watch()];
  await behind.remote.run("seek 10");
  await flow(1000);
  const { tick: head } = await game.doover.pause();
  await flow(2000);
  await game.doover.back(4);
  const { tick } = await game.doover.commit();
  await flow(DELAY_MS - 100);
  expect(follower.remote.status).toMatchObject({ tick: head, take: 1, live: { paused: true } });
  expect(follower.remote.status.live?.doOver).toBeUndefined();
  await game.doover.resume();
  await flow(1000);
  expect(follower.jumps).toEqual([tick]);
  expect(follower.room.state.n).toBe(tick);
  for (const { remote } of [follower, behind])
    expect(remote.status).toMatchObject({
      take: 2,
      headTick: tick,
      live: { doOver: { take: 2, tick } },
    });
  expect([behind.room.state.n, behind.jumps]).toEqual([10, [10]]);
  await flow(DELAY_MS + 1000);
  expect(follower.remote.status.live).toMatchObject({ following: true, paused: false });
  expect(follower.room.state.n).toBeGreaterThan(tick + 20);
  expect(follower.youngestMs).toBeGreaterThanOrEqual(DELAY_MS);
});

test("a spectator of a room goes on to its next match, unless they are looking back", async () => {
  const game = await race();
  await flow(5000);
  const [follower, behind] = [await game.watch(), await game.watch()];
  await behind.remote.run("seek 10");
  await game.doover.stop();
  await game.doover.save();
  await game.doover.arm();
  await flow(DELAY_MS + 3000);
  expect(follower.room.state.n).toBeGreaterThan(140);
  expect(follower.remote.status.tick).toBe(follower.room.state.n - 100);
  expect(behind.room.state.n).toBe(10);
  await behind.remote.run("cancel");
  await flow(4000);
  expect(behind.room.state.toJSON()).toEqual(follower.room.state.toJSON());
  expect(follower.youngestMs).toBeGreaterThanOrEqual(DELAY_MS);
});

test("a spectator who comes between matches waits for the next, also past one that is discarded", async () => {
  const game = await race();
  await game.doover.stop();
  await game.doover.discard();
  const { room, remote } = await game.watch();
  await flow(1000);
  await game.doover.arm();
  await flow(1000);
  await game.doover.stop();
  await game.doover.discard();
  await game.doover.arm();
  await flow(DELAY_MS + 2000);
  expect(remote.status).toMatchObject({ loading: false, live: { following: true } });
  expect(room.state.n).toBe(remote.status.tick + 40);
  expect(game.failures).toEqual([]);
});

test("objects that nobody is shown are forgotten, and those that somebody still has keep their ids", async () => {
  const game = await race({ delaySeconds: 0 });
  const { dots } = game.room.state;
  for (let round = 0; round < 12; round++) {
    for (const key of [...dots.keys()]) dots.delete(key);
    for (let i = 0; i < 150; i++) dots.set(`${round}-${i}`, new Dot({ n: i }));
    for (let step = 0; step < 4; step++) {
      dots.forEach((dot: any) => dot.n++);
      pass(STEP_MS);
    }
  }
  const { tapeId: tape } = await game.doover.stop();
  await game.doover.save();
  const sweep = vi.spyOn(WireIds.prototype, "sweep");
  const [still, roaming] = [await game.watch({ tape }), await game.watch({ tape })];
  await still.remote.run("seek 1");
  for (let tick = 45; tick > 0; tick -= 4)
    await roaming.remote.run(`seek ${tick}`).then(() => flow(50));
  expect(sweep).toHaveBeenCalled();
  await still.remote.run("play");
  await roaming.remote.run("play");
  await flow(150);
  expect(roaming.room.state.dots.get("0-7").n).toBeGreaterThan(8);
  expect(roaming.room.state.toJSON()).toEqual(still.room.state.toJSON());
});

test("with no step loop, a move and a line of chat each come after the delay", async () => {
  const game = await race({}, false);
  const player = await game.join();
  player.room.onMessage("chat", () => undefined);
  const { room, heard } = await game.watch();
  await flow(4000);
  for (const [type, arrived] of [
    ["move", () => room.state.n === 1],
    ["chat", () => heard.includes("hi")],
  ] as const) {
    player.room.send(type, "hi");
    await player.ping();
    await flow(DELAY_MS - 100);
    expect(arrived()).toBe(false);
    await flow(1000);
    expect(arrived()).toBe(true);
  }
});

test("S17: a spectator gets what authorize grants, and a stranger is not told what exists", async () => {
  vi.spyOn(console, "warn").mockImplementation(() => {});
  const asked: any[] = [];
  const game = await race({
    delaySeconds: 0,
    authorize(_client: unknown, request: any) {
      asked.push(request);
      if (request.options.fails) throw new Error("the password is hunter2");
      return request.options.access;
    },
  });
  const [ann, bob] = [await game.join(), await game.join()];
  for (const { room } of [ann, bob]) room.onMessage("lap", () => undefined);
  await flow(500);
  const { tapeId: tape } = await game.doover.stop();
  await game.doover.save();
  for (const [access, seen] of [
    [true, []],
    [{ player: ann.id }, [ann]],
    [{ player: "nobody" }, []],
    ["full", [ann, bob]],
  ] as const) {
    const { remote, frames } = await game.watch({ tape, access });
    await remote.run("to end");
    const bytes = Buffer.concat(frames);
    expect([ann, bob].filter(({ id }) => bytes.includes(`secret of ${id}`))).toEqual(seen);
  }
  expect(asked[0].tape).toMatchObject({ id: tape, players: [ann.id, bob.id] });
  for (const target of [
    { tape },
    { tape: "none" },
    { roomId: game.room.roomId },
    { roomId: "none" },
  ])
    for (const access of [false, undefined, "yes", {}])
      await expect(game.watch({ ...target, access })).rejects.toThrow("You may not watch this.");
  await expect(game.watch({ tape: "none", access: true })).rejects.toThrow(
    "There is no such tape.",
  );
  await expect(game.watch({ roomId: "none", access: true })).rejects.toThrow(
    "There is no such match.",
  );
  await expect(game.watch({ access: true })).rejects.toThrow("Join with either");
  await expect(game.watch({ tape, fails: true })).rejects.toThrow(
    "This match cannot be shown now.",
  );
  expect(game.failures).toMatchObject([{ message: "the password is hunter2" }]);
  vi.mocked(console.error).mockClear();
});

test("what a game's client sends goes nowhere, and does not get it thrown out", async () => {
  const game = await race();
  await flow(5000);
  const { room, remote } = await game.watch();
  room.send("move", { x: 1 });
  room.send(3);
  room.sendBytes("move", Uint8Array.of(1, 2));
  room.send("__doover:command", "not a command");
  await flow(200);
  expect(remote.connected).toBe(true);
  expect(game.room.state.n).toBe(104);
});

test("spectators go on after the store has failed for a while, which is reported once", async () => {
  const game = await race();
  await flow(5000);
  const spectator = await game.watch();
  await flow(1000);
  const open = vi.spyOn(game.store, "open").mockRejectedValue(new Error("the bucket is away"));
  await flow(5000);
  open.mockRestore();
  await flow(5000);
  expect(Date.now() - spectator.room.state.playedAt).toBeLessThan(DELAY_MS + 500);
  expect(game.failures).toHaveLength(1);
  expect(new Set(spectator.heard).size).toBe(spectator.heard.length);
});

test("a marker that is put on an old tick waits for the delay, and an old marker does not", async () => {
  const game = await race({}, false);
  const player = await game.join();
  player.room.send("move");
  await player.ping();
  await flow(100);
  await game.doover.mark("old");
  await flow(5000);
  const { remote, frames } = await game.watch();
  expect(remote.status.markers).toMatchObject([{ label: "old" }]);
  await flow(4000);
  await game.doover.mark("ann resigns");
  await flow(DELAY_MS - 100);
  expect(Buffer.concat(frames).includes("ann resigns")).toBe(false);
  await flow(1000);
  expect(remote.status.markers).toMatchObject([{ label: "old" }, { label: "ann resigns" }]);
});

test("a pause that a policy ended does not make a finished tape look older than it is", async () => {
  const game = await race({}, true, { resumeWhenReady: true });
  const player = await game.join();
  player.room.onMessage("lap", () => undefined);
  await flow(500);
  await game.doover.pause();
  await flow(10_000);
  await connect(player.room).run("ready");
  await flow(5000);
  const { tapeId: tape, headTick, state } = game.doover.status();
  expect(state).toBe("recording");
  await game.room.disconnect();
  const { remote } = await game.watch({ tape });
  expect((await remote.run("to end")).tick).toBeLessThanOrEqual(headTick - DELAY_MS / STEP_MS);
});

test("a long countdown does not make a finished tape look older than it is", async () => {
  const game = await race({}, true, { resumeCountdownMs: 20_000 });
  await game.doover.save();
  await flow(500);
  await game.doover.pause();
  const timeouts = vi.spyOn(globalThis, "setTimeout");
  await game.doover.resume();
  await flow(20_000);
  // Only intervals are simulated here.
  timeouts.mock.calls.find(([, ms]) => ms === 20_000)![0]();
  await flow(5000);
  const { tapeId: tape, headTick, state } = game.doover.status();
  expect(state).toBe("recording");
  await game.room.disconnect();
  const { remote } = await game.watch({ tape });
  expect((await remote.run("to end")).tick).toBeLessThanOrEqual(headTick - DELAY_MS / STEP_MS);
});

test("the last words of a match with no step loop wait for the delay, though it ends at once", async () => {
  const game = await race({}, false);
  await flow(4000);
  await game.doover.save();
  const { remote, heard } = await game.watch({ tape: game.doover.status().tapeId });
  await flow(4000);
  await remote.run("to end");
  await flow(450);
  game.room.broadcast("chat", "gg");
  await game.doover.stop();
  await game.doover.save();
  await flow(DELAY_MS - 50);
  expect(heard).toEqual([]);
  expect(remote.status.live).toBeDefined();
  await flow(1500);
  expect(heard).toEqual(["gg"]);
});

test("a redo takes spectators back to the old head, with no do-over left and no message twice", async () => {
  const game = await race();
  await flow(8000);
  const [follower, behind] = [await game.watch(), await game.watch()];
  await behind.remote.run("seek 50");
  const { tick: head } = await game.doover.pause();
  await flow(1000);
  await game.doover.back(2);
  const { tick } = await game.doover.commit();
  await flow(2000);
  await game.doover.redo();
  await flow(DELAY_MS + 1000);
  expect(follower.jumps).toEqual([tick, head]);
  expect([follower.room.state.n, behind.room.state.n]).toEqual([head, 50]);
  expect(follower.heard).toEqual([100, 120, 140, 160]);
  for (const { remote } of [follower, behind]) expect(remote.status.live?.doOver).toBeUndefined();
});
