import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { Room } from "@colyseus/core";
import { Callbacks, Schema, StateView, deprecated, schema, t, type } from "@colyseus/schema";
import * as sdk from "@colyseus/sdk";
import { MemoryTapeStore, tapeRoutes } from "doover";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import { watchTape } from "doover/watch";
import { expect, onTestFinished, test, vi } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { seeded } from "../../support/random.js";
import { until } from "../../support/rooms.js";
import { has } from "../../support/version.js";

const create = useLiveRooms();
const fixture = (name: string) =>
  fileURLToPath(new URL(`../../fixtures/v1/${name}`, import.meta.url));
const Card = schema({ rank: t.int32() }, "Card");
const Table = schema(
  { n: t.int32().default(0), cards: t.array(Card), seats: t.map("string") },
  "Table",
);

/** A room whose loop only makes ticks. The test changes its state. */
async function recording(
  makeState: () => object | undefined,
  options = {},
  setUp = (_room: any) => {},
) {
  const store = new MemoryTapeStore();
  const game = await create(
    class extends Room {
      autoDispose = false;
      plugins = withDoOver({ store, recordMessages: true, ...options });
      onCreate() {
        const state = makeState();
        if (state) this.state = state;
        setUp(this);
        this.setSimulationInterval(() => undefined, 50);
      }
    },
  );
  const tick = (change: (state: any) => unknown = () => undefined) => {
    change(game.room.state);
    pass(50);
    return game.doover.status().tick as number;
  };
  async function save() {
    const { tapeId } = await game.doover.stop();
    await game.doover.save();
    return store.open(tapeId);
  }
  return { ...game, store, tick, save };
}

async function watch(source: any, options = {}) {
  const room: any = await watchTape(source, options);
  onTestFinished(() => void room.leave());
  return { room, remote: connect(room) };
}

/** Lets simulated time pass for a replay. */
async function play(ms: number) {
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  for (let left = ms; left > 0; left -= 20) {
    now += 20;
    pass(20);
    await new Promise(setImmediate);
  }
  clock.mockRestore();
}

test("every type of field reads as it did on the real client, whatever the game put in it", async () => {
  const numbers = [
    "int8",
    "uint8",
    "int16",
    "uint16",
    "int32",
    "uint32",
    "int64",
    "uint64",
    "float32",
    "float64",
    "number",
  ];
  const All = schema(
    {
      ...Object.fromEntries(numbers.map((name) => [name, t[name]()])),
      big: t.bigint64(),
      text: t.string(),
      flag: t.boolean(),
      ...(has.newest && {
        level: t.quantized({ min: -4, max: 4, bits: 8 }),
        angle: t.quantized({ min: 0, max: 360, bits: 16, mode: "wrap" }),
      }),
    },
    "All",
  );
  const game = await recording(() => new All());
  const { room: real } = await game.join();
  const had = new Map();
  const values = [
    0,
    7.431,
    -1,
    -33,
    127,
    128,
    300,
    -200,
    70_000,
    -70_000,
    2 ** 31,
    2 ** 40 + 1,
    0.1,
    1e6 + 0.123,
    Infinity,
  ];
  for (const [i, n] of values.entries()) {
    const names = [...numbers, ...(has.newest ? ["level", "angle"] : [])];
    const tick = game.tick((state) =>
      Object.assign(state, Object.fromEntries(names.map((name) => [name, n])), {
        big: -(BigInt(i) ** 15n),
        text: "é😀".repeat([0, 1, 6, 50, 900][i % 5]),
        flag: i % 2 ? "carol" : false,
      }),
    );
    await game.settle();
    had.set(tick, real.state.toJSON());
  }
  const { room, remote } = await watch(await game.save());
  for (const [tick, state] of had) {
    await remote.run(`seek ${tick}`);
    expect(room.state.toJSON()).toEqual(state);
  }
});

test("with rootSchema it fills the game's own classes, past a deprecated field and for a subclass", async () => {
  class Pet extends Schema {}
  class Dog extends Pet {}
  class Home extends Schema {}
  type("uint8")(Pet.prototype, "legs");
  type("string")(Dog.prototype, "trick");
  type("string")(Home.prototype, "old");
  deprecated(false)(Home.prototype, "old");
  type(Pet)(Home.prototype, "pet");
  const game = await recording(() => new Home());
  game.tick((state) => (state.pet = Object.assign(new Dog(), { legs: 4, trick: "sit" })));
  const source = await game.save();
  for (const rootSchema of [Home, undefined]) {
    const { room, remote } = await watch(source, { rootSchema });
    await remote.run("to end");
    expect(room.state.pet.toJSON()).toEqual({ legs: 4, trick: "sit" });
    expect(room.state.pet instanceof Dog).toBe(rootSchema !== undefined);
  }
});

test("S13: callbacks name the item that came or went, from a whole tape and from a public copy", async () => {
  const game = await recording(() => new Table());
  const dealt = game.tick(({ cards }) =>
    [1, 2, 3].forEach((rank) => cards.push(new Card({ rank }))),
  );
  game.tick(({ cards }) => cards.splice(0, 1));
  const tape = await openTape(await game.save());
  for (const source of [await tape.copy(), await tape.copy({ public: true })]) {
    const { room, remote } = await watch(source);
    await remote.run(`seek ${dealt}`);
    const [, second] = room.state.cards;
    const told: string[] = [];
    const callbacks: any = Callbacks.get(room);
    callbacks.onAdd("cards", ({ rank }: any) => told.push(`+${rank}`), false);
    callbacks.onRemove("cards", ({ rank }: any) => told.push(`-${rank}`));
    await remote.run("step 1");
    await remote.run("step -1");
    expect(told).toEqual(["-1", "+1"]);
    expect(room.state.cards[1]).toBe(second);
  }
});

test("it is the SDK's room, paused at the first tick, and tells a game that waits for its first state", async () => {
  const game = await recording(() => new Table({ n: 5 }));
  game.tick((state) => state.n++);
  const { room, remote } = await watch(await game.save());
  expect(room).toBeInstanceOf(sdk.Room);
  expect(room.state.n).toBe(5);
  expect(await new Promise((resolve) => room.onStateChange.once(resolve))).toBe(room.state);
  room.send("move", { x: 1 });
  room.sendBytes("move", Uint8Array.of(1));
  if (has.newest) await expect(room.request("score")).rejects.toMatchObject({ reason: "watching" });
  await play(200);
  expect(remote.status).toMatchObject({ state: "reviewing", tick: 0, headTick: 1, playing: false });
  await expect(remote.run("commit")).rejects.toMatchObject({ code: "unauthorized" });
  await room.leave();
  expect(remote.connected).toBe(false);
});

test("it plays at the speed asked for, stops at the end, and seeks by marker and time", async () => {
  const game = await recording(() => new Table());
  for (let n = 1; n <= 100; n++) {
    game.tick((state) => (state.n = n));
    if (n === 30) await game.doover.mark("Goal");
  }
  const { room, remote } = await watch(await game.save());
  const [seen, jumps]: number[][] = [[], []];
  remote.on("jump", ({ tick }) => jumps.push(tick));
  await remote.run("speed 2");
  await play(40);
  room.onStateChange(({ n }: any) => seen.push(n));
  await remote.run("play");
  await play(1000);
  expect(Math.abs(room.state.n - 40)).toBeLessThanOrEqual(2);
  await play(2000);
  expect(seen.filter(Boolean)).toEqual(Array.from({ length: 100 }, (_, i) => i + 1));
  expect(remote.status).toMatchObject({ tick: 100, playing: false, markers: [{ label: "Goal" }] });
  expect(vi.getTimerCount()).toBe(2);
  for (const text of ["to goal", "back 1", "to 4", "step 999", "to start"]) await remote.run(text);
  expect(jumps).toEqual([30, 10, 80, 100, 0]);
  await expect(remote.run("to gaol")).rejects.toMatchObject({ code: "no_marker" });
});

test("sessionId is the chosen player's from the start, and changes if they join again", async () => {
  const game = await recording(() => new Table(), { identify: () => "ann" });
  game.tick();
  const first = await game.join();
  game.tick();
  await game.leave(first);
  const second = await game.join();
  game.tick();
  const tape = await openTape(await game.save());
  for (const [source, player] of [
    [await tape.copy(), "ann"],
    [await tape.copy({ player: "ann" })],
  ]) {
    const { room, remote } = await watch(source, { player });
    expect(room.sessionId).toBe(first.id);
    await remote.run("to end");
    expect([room.sessionId, remote.you]).toEqual([second.id, "ann"]);
  }
  await expect(watchTape(await tape.copy(), { player: "bob" })).rejects.toThrow(
    'This tape has no player "bob". Players: ann.',
  );
});

test("a killcam plays as the player that it was sent to", async () => {
  const game = await recording(() => new Table());
  const { id, remote: live } = await game.join();
  for (let n = 1; n <= 40; n++) game.tick((state) => (state.n = n));
  const clip = new Promise<any>((resolve) => live.on("clip", resolve));
  await game.doover.killcam(game.room.clients.get(id), { seconds: 1 });
  const { room, remote } = await watch((await clip).bytes, { rootSchema: Table });
  expect([room.sessionId, room.state.n]).toEqual([id, 20]);
  await remote.run("to end");
  expect(room.state.n).toBe(40);
});

test.runIf(has.newest)("a stream holds what that player had been sent of it", async () => {
  const Deck = schema({ cards: t.stream(Card) }, "Deck");
  const game = await recording(() => new Deck());
  const { id, room: real } = await game.join();
  const view = (game.room.clients.get(id).view = new StateView());
  const had = new Map();
  for (let rank = 0; rank < 6; rank++) {
    game.tick(({ cards }) => {
      const card = new Card({ rank });
      cards.add(card);
      if (rank % 2 === 0) view.add(card);
    });
    await game.settle();
    had.set(game.tick(), real.state.toJSON());
  }
  expect(real.state.cards.size).toBe(3);
  const { room, remote } = await watch(await game.save(), { player: id });
  for (const [tick, state] of [...had].reverse()) {
    await remote.run(`seek ${tick}`);
    expect(room.state.toJSON()).toEqual(state);
  }
});

test("a room with no state has its messages played", async () => {
  const game = await recording(() => undefined);
  game.tick(() => game.room.broadcast("chat", "hello"));
  const { room, remote } = await watch(await game.save());
  const heard: string[] = [];
  room.onMessage("chat", (text: string) => heard.push(text));
  await remote.run("play");
  await play(200);
  expect(heard).toEqual(["hello"]);
});

test.runIf(has.newest)("a client that predicts has its input, and the server's time", async () => {
  const Push = schema({ push: t.int8() }, "Push");
  const game = await recording(
    () => new Table(),
    {},
    (room) => room.defineInput(Push),
  );
  for (let n = 0; n < 20; n++) game.tick();
  const { room, remote } = await watch(await game.save());
  const input = room.input();
  input.data.push = 1;
  input.send();
  await remote.run("to 0.5");
  expect(room.clock.serverNow()).toBe(500);
});

test("by URL it fetches only the part of a tape that it shows", async () => {
  const random = seeded(1);
  const game = await recording(() => new Table());
  const noise = () => Array.from({ length: 12 }, () => random.next().toString(36)).join();
  for (let n = 1; n <= 3000; n++)
    game.tick((state) => (state.n = n) && state.seats.set("a", noise()));
  const { size } = await game.save();
  const [{ id }] = await game.store.list();
  const routes = tapeRoutes({ store: game.store, authorize: () => "full" });
  let sent = 0;
  const http = createServer((request, response) => {
    const [from, to] = request.headers.range!.slice(6).split("-").map(Number);
    sent += to - from + 1;
    void routes(request, response);
  });
  await new Promise<void>((resolve) => http.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void http.close().closeAllConnections());
  const { room, remote } = await watch(
    `http://127.0.0.1:${(http.address() as AddressInfo).port}/${id}.tape`,
  );
  await remote.run("seek 2500");
  expect(room.state.n).toBe(2500);
  expect(sent).toBeLessThan(size / 5);
});

test("a tape that cannot be read further stops the replay and says why, and an earlier tick still shows", async () => {
  const game = await recording(() => new Table());
  for (let n = 1; n <= 400; n++) game.tick((state) => (state.n = n));
  const source = await game.save();
  let isDown = false;
  const read = (offset: number, length: number) =>
    isDown ? Promise.reject(new Error("the network is down")) : source.read(offset, length);
  const { room, remote } = await watch({ size: source.size, read });
  const errors: string[] = [];
  remote.on("error", ({ message }) => errors.push(message));
  isDown = true;
  await remote.run("play");
  await play(200);
  await until(() => !remote.status.playing);
  expect(errors).toEqual([expect.stringContaining("the network is down")]);
  isDown = false;
  await remote.run("seek 300");
  expect(room.state.n).toBe(300);
});

test("a tape of the first format, which lists no classes, plays from its file", async () => {
  const { states, player, seenAtEnd } = JSON.parse(readFileSync(fixture("room.json"), "utf8"));
  const { room, remote } = await watch(fixture("room.tape"), { player });
  await remote.run("to end");
  expect(room.state.toJSON()).toEqual(seenAtEnd);
  await remote.run("seek 3");
  expect(room.state.pile.toJSON()).toEqual(states[3].pile);
  await expect(watchTape(fixture("room.tape"), { rootSchema: Table })).rejects.toThrow(
    "Leave rootSchema out",
  );
});

test.each([
  ["world.tape", {}, "not of a room"],
  ["room.json", {}, "not a DoOver tape"],
  ["room.tape", { plyer: "ann" }, 'no option "plyer"'],
  ["room.tape", { player: 7 }, "player is an identity"],
])("%s with %j is refused with the reason", async (name, options, reason) => {
  await expect(watchTape(fixture(name), options as any)).rejects.toThrow(reason);
});
