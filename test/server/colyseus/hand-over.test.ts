import { Room, matchMaker, subscribeIPC } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { connect } from "doover/client";
import { openTape } from "doover/tape";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { MESSAGE, TICKET_OPTION, TICKET_REFUSED } from "../../../shared/protocol.js";
import { withDoOver } from "../../support/live.js";
import { startServer, until, type TestServer } from "../../support/rooms.js";

const State = schema({ ticks: t.int32().default(0), gold: t.map("int32") }, "State");

let server: TestServer;
let store: MemoryTapeStore;
let options: object;
/** What the game's hooks were called for. */
let calls: string[];
/** The ids in the store, with what was written to each. */
let written: Map<string, Buffer>;
const remotes: { close(): void }[] = [];

class Game extends Room {
  state = new State();
  plugins = withDoOver({ store, handOver: true, ...options });
  password?: string;
  onCreate({ password }: any) {
    this.password = password;
    this.setSimulationInterval(() => this.state.ticks++, 10);
    this.onMessage("earn", ({ sessionId }: any, gold: number) =>
      this.state.gold.set(sessionId, gold),
    );
  }
  onAuth(_: unknown, { name, token }: any) {
    calls.push(`auth ${name}`);
    return { name, token };
  }
  onJoin({ sessionId }: any) {
    this.state.gold.set(sessionId, 0);
  }
  onLeave({ sessionId }: any) {
    this.state.gold.delete(sessionId);
    this.broadcast("left");
  }
  onDispose() {
    calls.push(`dispose ${this.plugins.doover.status().handOver}`);
  }
}

beforeEach(async () => {
  [store, options, calls, written] = [new MemoryTapeStore(), {}, [], new Map()];
  const [create, remove] = [store.create.bind(store), store.remove.bind(store)];
  store.create = async (id) => {
    const sink = await create(id);
    written.set(id, Buffer.alloc(0));
    const write = sink.write.bind(sink);
    sink.write = (at, bytes) => (
      written.set(id, Buffer.concat([written.get(id)!, bytes])),
      write(at, bytes)
    );
    return sink;
  };
  store.remove = (id) => (written.delete(id), remove(id));
  server = await startServer();
});
afterEach(async () => {
  for (const remote of remotes.splice(0)) remote.close();
  for (const { roomId } of await matchMaker.query({})) {
    const room = localRoom(roomId);
    // Colyseus would first wait a second for anyone who is on their way.
    room.plugins.doover.parts.context.runtime.driver.dropReservations();
    await room.disconnect();
  }
  await server.stop();
  vi.restoreAllMocks();
});

const besidesTapes = () => [...written.keys()].filter((id) => /\.(hand-over|claim)$/.test(id));
const localRoom = (roomId: string): any => matchMaker.getLocalRoomById(roomId);

async function enter(roomId: string, name: string, follows = true) {
  const room: any = await server.sdk.joinById(roomId, { name, token: `${name}'s secret` });
  const remote = connect(room, follows ? { client: server.sdk } : {});
  const player = {
    room,
    remote,
    id: room.sessionId,
    stages: [] as unknown[],
    heard: [] as any[],
    ticket: "",
  };
  const wire = (sdkRoom: any) => {
    player.room = sdkRoom;
    if (sdkRoom.reconnection) sdkRoom.reconnection.enabled = false;
    sdkRoom.onMessage("left", () => player.heard.push("left"));
    sdkRoom.onMessage(MESSAGE.ticket, ({ ticket }: any) => (player.ticket = ticket));
  };
  wire(room);
  remote.on("moved", (moved) => wire(moved.room));
  remote.on("error", (error) => player.heard.push(error.code));
  remote.on(
    "status",
    ({ handOver }) => handOver !== player.stages.at(-1) && player.stages.push(handOver),
  );
  remotes.push(remote);
  await until(() => remote.you && (player.ticket || !follows));
  return player;
}

/** A match in which Ann, the host, has 700 gold and Bo has 30. */
async function playing(RoomClass: any = Game, createOptions = {}) {
  const { room, doover } = await server.create(RoomClass, createOptions, "game");
  const [ann, bo] = [await enter(room.roomId, "ann"), await enter(room.roomId, "bo")];
  ann.room.send("earn", 700);
  bo.room.send("earn", 30);
  await until(
    () => room.state.gold.get(ann.id) + room.state.gold.get(bo.id) === 730 && room.state.ticks > 5,
  );
  calls.length = 0;
  return { room, doover, ann, bo, gold: { [ann.id]: 700, [bo.id]: 30 } };
}

/** Answers as another process would, with this one's rooms. */
async function anotherProcess(
  id = "other",
  create = (args: any[]) => (matchMaker.handleCreateRoom as any)(...args),
) {
  const rest = [`p:${id}`, (_: unknown, args: any[]) => create(args)];
  // The first releases of 0.16 also take the process's id.
  await (subscribeIPC as any)(matchMaker.presence, ...[id, ...rest].slice(1 - subscribeIPC.length));
  await matchMaker.presence.hset("roomcount", id, "0,0");
}

async function restart(RoomClass: any = Game, meanwhile = async () => {}) {
  await server.stop();
  await meanwhile();
  server = await startServer({}, Number(new URL(server.url).port));
  server.server.define("game", RoomClass);
}

const arrived = (...players: any[]) =>
  until(() =>
    players.every(
      ({ remote, stages }) =>
        remote.connected && stages.includes("moving") && !remote.status.handOver,
    ),
  );

test("a running match goes on in another process, with every seat, and after the usual countdown", async () => {
  options = { resumeCountdownMs: 77_000 };
  const timers = vi.spyOn(globalThis, "setTimeout");
  const { room, doover, ann, bo, gold } = await playing();
  await doover.mark("goal");
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  const next = localRoom(ann.room.roomId);
  expect(next).not.toBe(room);
  expect(ann.remote.status).toMatchObject({ state: "paused", resumeInMs: expect.any(Number) });
  expect(next.state.toJSON()).toEqual({ ticks: room.state.ticks, gold });
  // The test ends the countdown, since a short one could run out before the lines above.
  timers.mock.calls.find(([, ms]) => ms === 77_000)![0]();
  await until(() => bo.room.state.ticks > room.state.ticks);

  expect([ann.room.sessionId, bo.room.sessionId, bo.room.roomId]).toEqual([
    ann.id,
    bo.id,
    next.roomId,
  ]);
  expect([ann.remote.can("commit"), bo.remote.can("commit")]).toEqual([true, false]);
  expect(ann.remote.status.markers).toMatchObject([{ label: "goal" }]);
  expect(next.clients.get(bo.id).auth).toEqual({ name: "bo", token: "bo's secret" });
  // Nobody was authenticated again, and nobody saw the old room's players leave.
  expect([calls, ann.heard, bo.heard]).toEqual([["dispose moving"], [], []]);
  bo.room.send("earn", 31);
  await until(() => ann.room.state.gold.get(bo.id) === 31);
  expect(besidesTapes()).toEqual([]);
});

test("with one process, the clients wait and find the match when it is back, restart after restart", async () => {
  const { ann, bo, gold } = await playing();
  for (let i = 0; i < 2; i++) {
    ann.stages.length = bo.stages.length = 0;
    await restart(Game, () => until(() => ann.remote.status.handOver === "waiting"));
    await arrived(ann, bo);
    await until(() => ann.remote.status.state === "recording");
    expect(ann.stages.slice(0, 2)).toEqual(["moving", "waiting"]);
    expect(await matchMaker.query({})).toMatchObject([{ roomId: bo.room.roomId, clients: 2 }]);
    expect(localRoom(bo.room.roomId).state.gold.toJSON()).toEqual(gold);
  }
  await until(() => besidesTapes().length === 0);
});

test.each([["pause"], ["seek 2"]])(
  "after `%s`, the match stays paused at its head",
  async (command) => {
    const { room, ann, bo, gold } = await playing();
    await ann.remote.run("pause");
    const { ticks } = room.state;
    await ann.remote.run(command);
    await anotherProcess();
    await room.onBeforeShutdown();
    await arrived(ann, bo);
    expect(await ann.remote.run("status")).toMatchObject({
      state: "paused",
      pausedBy: ann.id,
      resumeInMs: null,
    });
    expect(ann.room.state.toJSON()).toEqual({ ticks, gold });
    await ann.remote.run("resume");
    await until(() => bo.room.state.ticks > ticks);
  },
);

test("an open call for a referee moves with the match", async () => {
  const { room, ann, bo } = await playing();
  const [call] = (await ann.remote.run("call late hit")).calls!;
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  const { calls: open, tapeId, take } = await ann.remote.run("call again");
  expect(open).toMatchObject([{ ...call, tapeId, take }, { id: call.id + 1 }]);
});

test("a timed pause keeps what was left of its time, and stays spent", async () => {
  options = { pauseQuota: { count: 1, seconds: 600 } };
  const { room, ann, bo } = await playing();
  await ann.remote.run("pause");
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  const { pauseEndsInMs } = await ann.remote.run("status");
  expect([pauseEndsInMs! > 500_000, pauseEndsInMs! < 600_000, ann.remote.pausesLeft]).toEqual([
    true,
    true,
    0,
  ]);
});

test("a room that was not recording moves too, and leaves no tape of that", async () => {
  options = { autoArm: false };
  const { room, ann, bo, gold } = await playing();
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  await until(() => ann.remote.status.state === "idle" && written.size === 0);
  await until(() => ann.room.state.ticks > room.state.ticks);
  expect(ann.room.state.gold.toJSON()).toEqual(gold);
});

test("the room keeps its lock, metadata, limit, patch rate and password, and the store never sees a credential", async () => {
  const { room, ann, bo } = await playing(Game, { password: "open sesame" });
  Object.assign(room, { maxClients: 5, patchRate: 20 });
  await Promise.all([room.lock(), room.setMetadata({ map: "desert" })]);
  await restart(Game, async () => {
    expect(besidesTapes()).toHaveLength(1);
    expect(Buffer.concat([...written.values()]).toString("latin1")).not.toMatch(/sesame|'s secret/);
  });
  await arrived(ann, bo);
  const listing = { locked: true, private: false, maxClients: 5, metadata: { map: "desert" } };
  expect(await matchMaker.query({})).toMatchObject([listing]);
  const { password, patchRate } = localRoom(ann.room.roomId);
  expect([password, patchRate]).toEqual(["open sesame", 20]);
});

test("a room that the shutdown locked is open again", async () => {
  const { ann, bo } = await playing();
  await restart();
  await arrived(ann, bo);
  const cy: any = await server.sdk.join("game", { name: "cy" });
  expect(cy.roomId).toBe(ann.room.roomId);
});

test("another player cannot take a seat, by its session id or by altering their own ticket", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  vi.spyOn(console, "warn").mockImplementation(() => {});
  const { room, ann, bo, gold } = await playing();
  bo.remote.close();
  await anotherProcess();
  await room.onBeforeShutdown();
  await until(() => ann.remote.status.handOver === "gathering");
  const { roomId } = ann.room;
  const address = { name: "game", roomId, processId: matchMaker.processId };
  const [key, proof] = ann.ticket.split(".");
  for (const reconnectionToken of [undefined, proof]) {
    const reservation: any = { ...address, room: address, sessionId: bo.id, reconnectionToken };
    await expect(server.sdk.consumeSeatReservation(reservation)).rejects.toThrow();
  }
  for (const ticket of [`${key}.${proof}.${bo.id}`, ann.ticket, key, 7, null])
    await expect(server.sdk.joinById("game", { [TICKET_OPTION]: ticket })).rejects.toMatchObject({
      code: TICKET_REFUSED,
    });

  const back: any = await server.sdk.joinById("game", { [TICKET_OPTION]: bo.ticket });
  await arrived(ann);
  expect([back.sessionId, localRoom(roomId).state.gold.toJSON()]).toEqual([bo.id, gold]);
});

test("of several rooms that are made for one hand-over, one goes on, then and later", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { room, ann, bo } = await playing();
  let again!: () => Promise<unknown>;
  await anotherProcess("other", (args) => {
    again = () => (matchMaker.handleCreateRoom as any)(...args);
    return Promise.any([again(), again(), again()]);
  });
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  await until(() => besidesTapes().length === 0);
  await expect(again()).rejects.toThrow("no longer waiting");
  expect([(await matchMaker.query({})).length, written.size, calls]).toEqual([
    1,
    2,
    ["dispose moving"],
  ]);
});

test("play goes on without a player who does not come, and their ticket is then void", async () => {
  options = { handOver: { joinSeconds: 1.5 } };
  const { room, ann, bo } = await playing();
  bo.remote.close();
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann);
  await until(() => !ann.room.state.gold.has(bo.id));
  await expect(server.sdk.joinById("game", { [TICKET_OPTION]: bo.ticket })).rejects.toMatchObject({
    code: TICKET_REFUSED,
  });
});

test("a room that nobody comes to closes, and its tape still has every seat", async () => {
  options = { handOver: { joinSeconds: 0.1 } };
  const { room, ann, bo, gold } = await playing();
  for (const { remote } of [ann, bo]) remote.close();
  await anotherProcess();
  await room.onBeforeShutdown();
  await until(
    async () =>
      calls.includes("dispose failed") && (await store.list()).every(({ complete }) => complete),
  );
  const tape = await openTape(await store.open((await store.list())[0].id));
  expect(await tape.stateAt(tape.info.headTick)).toMatchObject({ gold });
  expect([besidesTapes(), await matchMaker.query({})]).toEqual([[], []]);
});

test("a match that moves again before a player has come still has their seat", async () => {
  const { room, ann, bo, gold } = await playing();
  bo.remote.close();
  await anotherProcess();
  await room.onBeforeShutdown();
  await until(() => ann.remote.status.handOver === "gathering");
  await matchMaker.presence.hdel("roomcount", "other");
  await restart();
  await until(() => ann.stages.filter((stage) => stage === "gathering").length === 2);
  const back: any = await server.sdk.joinById("game", { [TICKET_OPTION]: bo.ticket });
  await until(() => ann.room.roomId === back.roomId && ann.remote.status.state === "recording");
  expect(localRoom(back.roomId).state.gold.toJSON()).toEqual(gold);
});

test("a client that does not follow gets its seat by `identify`", async () => {
  options = { identify: (client: any) => client.auth.name };
  const { room, ann, bo } = await playing();
  const cy = await enter(room.roomId, "cy", false);
  cy.room.send("earn", 5);
  await until(() => room.state.gold.get(cy.id) === 5);
  await anotherProcess();
  await room.onBeforeShutdown();
  await until(() => [ann, bo].every(({ remote }) => remote.status.handOver === "gathering"));
  const back = await enter(ann.room.roomId, "cy", false);
  await arrived(ann, bo);
  await until(() => ann.room.state.gold.get(back.id) === 5);
  expect(ann.room.state.gold.size).toBe(3);
});

test("a player whose connection was down finds the match, in the seat that was held", async () => {
  class Holding extends Game {
    onDrop(client: any) {
      return this.allowReconnection(client, 60).catch(() => undefined);
    }
  }
  const { room, ann, bo, gold } = await playing(Holding);
  const joinById = vi.spyOn(server.sdk, "joinById").mockRejectedValue(new Error("offline"));
  room.clients.get(bo.id).ref.terminate();
  await until(() => bo.remote.reconnecting);
  await anotherProcess();
  await room.onBeforeShutdown();
  await until(() => ann.remote.status.handOver === "gathering");
  joinById.mockRestore();
  await until(() => bo.remote.connected && bo.remote.status.state === "recording");
  expect(localRoom(bo.room.roomId).state.gold.toJSON()).toEqual(gold);
});

test("a lost connection with no hand-over closes the remote, and makes no room", async () => {
  const { room, bo } = await playing();
  room.clients.get(bo.id).ref.terminate();
  await until(() => !bo.remote.connected && !bo.remote.reconnecting);
  expect([bo.heard, (await matchMaker.query({})).length, calls]).toEqual([[], 1, []]);
});

test("what a handler does after an `await` moves with the match", async () => {
  let answer!: () => void;
  class Shop extends Game {
    onCreate(given: any) {
      super.onCreate(given);
      this.onMessage("buy", async ({ sessionId }: any) => {
        await new Promise<void>((resolve) => (answer = resolve));
        this.state.gold.set(sessionId, 1);
      });
    }
  }
  const { room, ann, bo } = await playing(Shop);
  ann.room.send("buy");
  await until(() => answer);
  await anotherProcess();
  setTimeout(answer, 50);
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  expect(localRoom(ann.room.roomId).state.gold.get(ann.id)).toBe(1);
});

test("a process that does not answer is passed over", async () => {
  const { room, ann, bo } = await playing();
  await matchMaker.presence.hset("roomcount", "dead", "-1,0");
  await anotherProcess();
  await room.onBeforeShutdown();
  await arrived(ann, bo);
  expect(ann.stages).not.toContain("waiting");
});

test("a server that is shut down while it takes a match over leaves it to the next", async () => {
  vi.spyOn(console, "error").mockImplementation(() => {});
  const { ann, bo, gold } = await playing();
  let finish!: () => void;
  class Slow extends Game {
    async onCreate(given: any) {
      super.onCreate(given);
      await new Promise<void>((resolve) => (finish = resolve));
    }
  }
  await restart(Slow);
  await until(() => finish);
  setTimeout(finish, 50);
  await restart(Game, async () =>
    expect(besidesTapes()).toEqual([expect.stringMatching(/hand-over$/)]),
  );
  await arrived(ann, bo);
  expect([localRoom(ann.room.roomId).state.gold.toJSON(), (await store.list()).length]).toEqual([
    gold,
    2,
  ]);
});

class Closures extends Game {
  later?: () => void;
  onCreate(given: any) {
    super.onCreate(given);
    this.onMessage(
      "arm",
      ({ sessionId }: any) => (this.later = () => void this.state.gold.set(sessionId, 1)),
    );
  }
}

test.each([["another process"], ["a restart"]])(
  "if %s cannot rebuild the match, the players are told and the tape is kept",
  async (way) => {
    vi.spyOn(console, "error").mockImplementation(() => {});
    const { room, doover, ann, bo, gold } = await playing(Closures);
    const cy = await enter(room.roomId, "cy", false);
    ann.room.send("arm");
    await until(() => room.later);
    const { tapeId } = doover.status();
    if (way === "a restart") await restart(Closures);
    else await anotherProcess().then(() => room.onBeforeShutdown());
    await until(() => [ann, bo].every(({ remote }) => remote.status.handOver === "failed"));
    expect([ann.heard, ann.remote.reconnecting]).toEqual([["no_room"], false]);
    if (way !== "a restart") await until(() => cy.heard.includes("no_room"));
    expect([[...written.keys()], await matchMaker.query({})]).toEqual([[tapeId], []]);
    const tape = await openTape(await store.open(tapeId));
    expect(tape.info.complete).toBe(true);
    expect(await tape.stateAt(tape.info.headTick)).toMatchObject({ gold });
  },
);

test("a store that hangs does not hold up the exit, and the players are told", async () => {
  options = { handOver: { exitSeconds: 0.2 } };
  store.create = async () => ({ write: () => new Promise(() => {}), close: async () => {} });
  const { ann } = await playing();
  await server.stop();
  await until(() => ann.remote.status.handOver === "failed");
  expect(calls).toEqual(["dispose failed"]);
});

test("clients give up on a server that does not come back in time", async () => {
  options = { handOver: { restartSeconds: 0.3 } };
  const { ann } = await playing();
  await restart(Game, () => until(() => ann.remote.status.handOver === "failed"));
  await expect(server.sdk.joinById("game", { [TICKET_OPTION]: ann.ticket })).rejects.toMatchObject({
    code: TICKET_REFUSED,
  });
  expect(besidesTapes()).toEqual([]);
});

test("a room that never saves cannot be handed over, and says so", async () => {
  options = { save: "never" };
  await expect(server.create(Game)).rejects.toThrow('"save" cannot be "never"');
});

test("a match whose exception ends the process is not handed over, and the others are", async () => {
  const error = new Error("a bug");
  const { room, doover, ann, bo } = await playing();
  const other = await server.create(Game, {}, "game");
  const cy = await enter(other.room.roomId, "cy");
  doover.parts.match.recordCrash(error);
  process.emit("uncaughtExceptionMonitor", error);
  await anotherProcess();
  await Promise.all([room.onBeforeShutdown(), other.room.onBeforeShutdown()]);
  await arrived(cy);
  await until(() => !ann.remote.connected && !bo.remote.connected);
  expect([ann.stages, (await matchMaker.query({})).length]).toEqual([[], 1]);
});
