import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { DoOver } from "doover/colyseus";
import { TapePlayer, openTape } from "doover/tape";
import { pino } from "pino";
import { expect, test, vi } from "vitest";

import { inflated } from "../../shared/playback/tapes.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();

const Hall = schema({ steps: t.int32().default(0) }, "Hall");

/** A room in which a test says what each step sends. */
async function hall(options: object = {}, { loop = true, name = undefined as any } = {}) {
  const store = new MemoryTapeStore();
  const script: Record<number, (room: any) => void> = {};
  class Game extends Room {
    state = new Hall();
    plugins = withDoOver({
      store,
      recordMessages: true,
      identify: (client: any) => client.userData.name,
      ...options,
    });
    messages = {
      chat: (_client: unknown, text: string) => this.broadcast("chat", text),
      move: () => {
        this.state.steps++;
        this.broadcast("moved", this.state.steps);
      },
    };

    onCreate() {
      if (loop) this.setSimulationInterval(() => script[++this.state.steps]?.(this), 50);
    }

    onAuth() {
      return { mail: "hush-four" };
    }

    onJoin(client: any, { name, greet }: any) {
      if (greet) client.send("welcome", { name });
      if (greet) this.broadcast("joined", name);
      client.userData = { name };
    }

    onDrop(client: any) {
      this.allowReconnection(client, 60);
    }
  }
  const game = await create(Game, {}, name);
  const listen = (player: any) => {
    const got: unknown[][] = [];
    /** The step that the client's state showed as each came. */
    const seen: number[] = [];
    player.room.onMessage("*", (type: string | number, data: unknown) => {
      if (String(type).startsWith("__doover")) return;
      got.push([type, data instanceof Uint8Array ? [...data] : data]);
      seen.push(player.room.state.steps);
    });
    return { ...player, got, seen };
  };
  const join = async (name: string, more = {}) => listen(await game.join({ name, ...more }));
  const client = (name: string) => game.room.clients.find((one: any) => one.userData.name === name);
  const saved = async () => {
    const { tapeId } = game.doover.status();
    await game.doover.stop();
    await game.doover.save();
    return openTape(await store.open(tapeId));
  };
  return { ...game, store, script, listen, join, client, saved };
}

const pairs = (messages: any[]) =>
  messages.map(({ type, data }) => [type, data instanceof Uint8Array ? [...data] : data]);

/** Autoplay reads the real clock, and its interval is simulated. */
async function playOut(game: any, speed = 1) {
  let now = performance.now();
  const clock = vi.spyOn(performance, "now").mockImplementation(() => now);
  await game.doover.run(`speed ${speed}`);
  await game.doover.run("play");
  for (let frames = 0; game.doover.status().playing && frames < 5000; frames++) {
    now += 34;
    pass(34);
    await new Promise(setImmediate);
  }
  clock.mockRestore();
  await game.settle();
}

async function busyHall(options = {}, more = {}) {
  const game = await hall(options, more);
  const [ana, bo, cy] = [await game.join("ana"), await game.join("bo"), await game.join("cy")];
  Object.assign(game.script, {
    2: (room: any) => room.broadcast("horn"),
    4: () => game.client("ana").send("hand", { cards: ["only-for-ana"] }),
    6: (room: any) => room.broadcast("mole", "not-for-bo", { except: game.client("bo") }),
    8: (room: any) => room.broadcastBytes(7, new Uint8Array([1, 2, 3]), {}),
    10: () => game.client("bo").sendBytes("map", new Uint8Array([9])),
    12: (room: any) => room.broadcast("spawned", { at: new Date(5) }, { afterNextPatch: true }),
  });
  pass(1000);
  await game.settle();
  return { ...game, ana, bo, cy };
}

test("broadcasts and sends are on the tape with their tick and audience, and DoOver's own are not", async () => {
  const game = await busyHall();
  const tape = await game.saved();
  const messages = await tape.messages();
  expect(messages.slice(0, -1)).toEqual([
    { tick: 2, type: "horn", data: undefined },
    { tick: 4, type: "hand", data: { cards: ["only-for-ana"] }, to: ["ana"] },
    { tick: 6, type: "mole", data: "not-for-bo", to: ["ana", "cy"] },
    { tick: 8, type: 7, data: new Uint8Array([1, 2, 3]) },
    { tick: 10, type: "map", data: new Uint8Array([9]), to: ["bo"] },
  ]);
  expect(pairs(messages.slice(-1))).toEqual([["spawned", { at: new Date(5) }]]);
  expect(await tape.messages({ type: 7 })).toEqual([messages[3]]);
  expect(await tape.messages({ fromTick: 4, toTick: 6 })).toEqual(messages.slice(1, 3));
  expect((await tape.inspect(4)).messages).toEqual([messages[1]]);
  expect((await tape.stats()).messages).toMatchObject({ horn: 1, 7: 1 });
  expect((await tape.inputs()).map(({ name }) => name)).not.toContain("horn");
});

test("a player's copy has what that player got, and a public copy what everyone did", async () => {
  const game = await busyHall();
  const tape = await game.saved();
  for (const name of ["ana", "bo", "cy"] as const) {
    const copy = await openTape(await tape.copy({ player: name }));
    expect(pairs(await copy.messages())).toEqual(game[name].got);
    for (const { to = [name] } of await copy.messages()) expect(to).toEqual([name]);
  }
  const forBo = await tape.copy({ player: "bo" });
  expect(await inflated(forBo)).not.toMatch(/only-for-ana|not-for-bo/);
  expect(await inflated(await tape.copy())).toMatch(/only-for-ana/);
  for (const source of [tape, await openTape(forBo)]) {
    const open = await openTape(await source.copy({ public: true }));
    expect((await open.messages()).map(({ type }) => type)).toEqual(["horn", 7, "spawned"]);
  }
});

test("nothing is recorded without the option, and only the listed types with a list", async () => {
  expect(await (await (await busyHall({ recordMessages: undefined })).saved()).messages()).toEqual(
    [],
  );
  const tape = await (await busyHall({ recordMessages: ["hand", 7] })).saved();
  expect((await tape.messages()).map(({ type }) => type)).toEqual(["hand", 7]);
  expect(() => new DoOver({ recordMessages: "chat" as any })).toThrow(
    /recordMessages.*list of message types/,
  );
});

test("what a player is sent while joining, or after reconnecting, is theirs by identity and in order", async () => {
  const game = await hall();
  const warn = vi.spyOn(console, "warn").mockImplementation(() => undefined);
  const ana = await game.join("ana", { greet: true });
  warn.mockRestore();
  pass(100);
  await game.drop(ana);
  game.listen(await game.reconnect(ana));
  game.room.clients[0].send("again", 1);
  expect(await (await game.saved()).messages()).toMatchObject([
    { tick: 1, type: "welcome", to: ["ana"] },
    { tick: 1, type: "joined" },
    { type: "again", to: ["ana"] },
  ]);
});

test("redacted fields, credentials and a client's auth reach the client and not the tape", async () => {
  const game = await hall({ redact: ["messages.chat.text", "voice"] });
  const ana = await game.join("ana");
  game.script[1] = (room) => {
    room.broadcast("chat", { from: "ana", text: "hush-one" });
    game.client("ana").send("login", { password: "hush-two" });
    room.broadcastBytes("voice", Buffer.from("hush-three"), {});
    room.broadcast("who", [game.client("ana").auth]);
  };
  pass(100);
  await game.settle();
  expect(ana.got[0]).toEqual(["chat", { from: "ana", text: "hush-one" }]);
  const tape = await game.saved();
  expect(pairs(await tape.messages())).toEqual([
    ["chat", { from: "ana", text: "[redacted]" }],
    ["login", { password: "[redacted]" }],
    ["voice", "[redacted]"],
    ["who", ["[redacted]"]],
  ]);
  expect(await inflated(await tape.copy())).not.toContain("hush");
});

test("a message that is too big is sent, left off the tape, and named in the log once", async () => {
  const lines: string[] = [];
  const logger = pino({ level: "warn" }, { write: (line) => void lines.push(line) });
  const game = await hall({ logger });
  const ana = await game.join("ana");
  game.script[1] = game.script[2] = (room) => room.broadcast("atlas", "x".repeat(1_100_000));
  game.script[3] = (room) => room.broadcast("horn");
  pass(200);
  await until(() => ana.got.length === 3);
  expect(pairs(await (await game.saved()).messages())).toEqual([["horn", undefined]]);
  expect(lines.filter((line) => line.includes("atlas"))).toHaveLength(1);
});

test.each([1, 4])(
  "at speed %d, play in a scrub gives each player their messages again, and a seek gives none",
  async (speed) => {
    const game = await busyHall();
    const players = [game.ana, game.bo, game.cy];
    const live = players.map(({ got }) => got.splice(0));
    for (const text of ["to start", "to end", "to start"]) await game.doover.run(text);
    await game.settle();
    expect(players.flatMap(({ got }) => got)).toEqual([]);
    await playOut(game, speed);
    expect(players.map(({ got }) => got)).toEqual(live);
    expect(game.ana.seen.at(-1)).toBeGreaterThanOrEqual(12);
    await game.doover.cancel();
    expect(await (await game.saved()).messages()).toHaveLength(6);
  },
);

test("a commit drops the messages after it from play and from the tape, and redo brings them back", async () => {
  const game = await busyHall();
  const live = game.ana.got.splice(0);
  const replayed = async () => {
    await game.doover.run("to start");
    await playOut(game, 4);
    await game.doover.cancel();
    return game.ana.got.splice(0);
  };
  await game.doover.seek(5);
  await game.doover.commit();
  await game.doover.redo();
  expect(await replayed()).toEqual(live);
  await game.doover.seek(5);
  await game.doover.commit();
  expect(await replayed()).toEqual(live.slice(0, 2));
  const tape = await game.saved();
  expect((await tape.messages()).map(({ type }) => type)).toEqual(["horn", "hand"]);
  expect(await tape.messages({ take: tape.info.takes.length - 1 })).toHaveLength(6);
});

test("play in a review gives a tape's messages to those who were sent them", async () => {
  const first = await busyHall({}, { name: "hall" });
  const { id } = (await first.saved()).info;
  const second = await hall(
    { store: first.store, autoArm: false, recordMessages: false },
    { name: "hall" },
  );
  const [bo, stranger] = [await second.join("bo"), await second.join("dee")];
  await second.doover.load(id);
  await second.doover.run("to start");
  await playOut(second, 4);
  expect(bo.got).toEqual(first.bo.got);
  expect(stranger.got.map(([type]) => type)).toEqual(["horn", 7, "spawned"]);
});

test("a killcam's play gives what its player was sent, and a seek gives none", async () => {
  const game = await busyHall();
  const clip = new Promise<any>((resolve) => game.bo.remote.on("clip", resolve));
  await game.doover.killcam(game.client("bo"));
  const { bytes } = await clip;
  expect(await inflated(bytes)).not.toMatch(/only-for-ana|not-for-bo/);
  const player = new TapePlayer();
  const heard: unknown[] = [];
  player.on("message", (message) => heard.push(message));
  await player.load(bytes);
  await player.seek(15);
  await player.seek(0);
  expect(heard).toEqual([]);
  player.play();
  await player.update(5000);
  expect(pairs(heard)).toEqual(game.bo.got);
});

test("with no step loop, a message between two moves is played when it was sent, and once", async () => {
  const game = await hall({}, { loop: false });
  const ana = await game.join("ana");
  for (const [type, text] of [["move"], ["chat", "hm"], ["move"], ["chat", "gg"]]) {
    pass(1000);
    ana.room.send(type, text);
    await game.settle();
  }
  const live = ana.got.splice(0);
  await game.doover.run("to start");
  await playOut(game, 4);
  expect(ana.got).toEqual(live);
  await game.doover.cancel();

  const player = new TapePlayer();
  const heard: unknown[] = [];
  player.on("message", ({ data }) => heard.push(data));
  await player.load(await game.saved());
  player.play();
  await player.update(1900);
  expect(heard).toEqual([1]);
  await player.update(200);
  expect(heard).toEqual([1, "hm"]);
  await player.update(5000);
  expect(heard).toEqual([1, "hm", 2, "gg"]);
});

test("messages take a bounded share of the window, and the tape keeps them all", async () => {
  const lines: string[] = [];
  const logger = pino({ level: "warn" }, { write: (line) => void lines.push(line) });
  const game = await hall({ logger, windowBytes: 400_000 });
  for (let step = 1; step <= 10; step++) {
    const noise = crypto.getRandomValues(new Uint8Array(40_000));
    game.script[step] = (room) => room.broadcastBytes("noise", noise, {});
  }
  pass(500);
  const ana = await game.join("ana");
  await game.doover.run("to start");
  await playOut(game, 4);
  expect(ana.got).toHaveLength(2);
  expect(lines.filter((line) => line.includes("recordMessages"))).toHaveLength(1);
  await game.doover.cancel();
  expect(await (await game.saved()).messages()).toHaveLength(10);
});
