import { Room } from "@colyseus/core";
import { Callbacks, StateView, schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { replayRoom } from "doover/testing";
import { describe, expect, test, vi } from "vitest";
import { useChunksOf } from "../../support/chunks.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();

const Hero = schema(
  { name: t.string(), gold: t.int32(), online: t.boolean(), secret: t.string().view() },
  "Hero",
);
const Realm = schema(
  { steps: t.int32().default(0), leader: t.string().default(""), heroes: t.map(Hero) },
  "Realm",
);

const store = new MemoryTapeStore();
const identify = (client: any) => client.userData.name;

/** Whoever leaves is gone at once. */
class Leaving extends Room {
  state = new Realm();
  autoDispose = false;
  plugins = withDoOver({ store, identify, exclude: ["left"] });
  holdSeconds = 77;
  left: string[] = [];
  sockets = new Map<string, any>();

  onCreate() {
    this.setSimulationInterval(() => this.state.steps++, 50);
    this.onMessage("earn", (client: any, gold: number) => {
      this.heroOf(client).gold += gold;
      client.userData.earned = gold;
      this.state.leader = `${client.sessionId}:${gold}`;
    });
    this.onMessage("invest", (client: any) => {
      this.clock.setTimeout(() => {
        this.heroOf(client).gold *= 2;
        client.send("paid");
      }, 2000);
    });
  }

  heroOf = (client: any) => this.state.heroes.get(client.sessionId)!;

  onJoin(client: any, { name }: any): any {
    client.userData = { name };
    const hero = new Hero({
      name,
      gold: 0,
      online: true,
      secret: `secret-of-${name}-at-${this.state.steps}`,
    });
    this.state.heroes.set(client.sessionId, hero);
    this.sockets.set(client.sessionId, client);
    client.view = new StateView();
    client.view.add(hero);
  }

  onLeave(client: any, _code?: number): any {
    this.left.push(client.userData.name);
    this.state.heroes.delete(client.sessionId);
    this.sockets.delete(client.sessionId);
  }
}

class Holding extends Leaving {
  onDrop(client: any) {
    this.heroOf(client).online = false;
    this.allowReconnection(client, this.holdSeconds);
  }

  onReconnect(client: any) {
    this.heroOf(client).online = true;
  }
}

class Awaiting extends Leaving {
  async onLeave(client: any, code?: number) {
    const hero = this.heroOf(client);
    hero.online = false;
    try {
      if (code === 4000) throw new Error("left");
      await this.allowReconnection(client, this.holdSeconds);
      hero.online = true;
    } catch {
      hero.gold = -1;
      super.onLeave(client);
    }
  }
}

class SlowToJoin extends Holding {
  async onJoin(client: any, options: any) {
    await Promise.resolve();
    super.onJoin(client, options);
  }
}

const heroes = (state: any) =>
  [...state.heroes.values()]
    .map(({ name, gold, online }: any) => `${name}${online ? "" : "?"} ${gold}`)
    .sort();

/** Ann earns 700 before tick 1, and her page crashes at tick 10. */
async function crashed(RoomClass: any, ...sent: string[]) {
  const game = await create(RoomClass, {}, RoomClass.name);
  const [bo, ann] = [await game.join({ name: "bo" }), await game.join({ name: "ann" })];
  ann.room.send("earn", 700);
  for (const type of sent) ann.room.send(type);
  await game.settle();
  pass(500);
  await game.drop(ann);
  pass(500);
  const run = async (...texts: string[]) => {
    for (const text of texts) await bo.remote.run(text);
    await game.agree();
  };
  return { game, bo, ann, run };
}

async function expectReplay(game: any, RoomClass: any) {
  pass(200);
  const { tapeId } = await game.doover.stop();
  await game.doover.save();
  const replay = await replayRoom(RoomClass, await store.open(tapeId));
  await replay.dispose();
  expect(replay.result).toMatchObject({ divergence: null, threw: null, endMatches: true });
}

describe.each([Leaving, Holding, Awaiting, SlowToJoin])("in a room like $name", (RoomClass) => {
  test("someone who joins again after a crash has their own seat in a scrub and after the commit", async () => {
    const { game, run } = await crashed(RoomClass);
    const ann = await game.join({ name: "ann" });
    pass(500);
    const atHead = game.room.state.toJSON();
    const hers = () => ann.room.state.heroes.get(ann.id).toJSON();
    const asItWas = { name: "ann", gold: 700, online: true, secret: "secret-of-ann-at-0" };
    await run("seek 5");
    expect([hers(), ann.room.state.leader]).toEqual([asItWas, `${ann.id}:700`]);
    expect(game.doover.status().warnings ?? []).toEqual([]);
    await run("cancel");
    expect(game.room.state.toJSON()).toEqual(atHead);
    await run("seek 5");
    const removed = vi.fn();
    (Callbacks.get(ann.room) as any).onRemove("heroes", removed);
    game.room.left.length = 0;
    await run("commit", "resume");
    pass(100);
    await game.agree();
    expect([hers(), heroes(game.room.state)]).toEqual([asItWas, ["ann 700", "bo 0"]]);
    const client = game.room.clients.get(ann.id);
    expect([client.userData.earned, game.room.sockets.get(ann.id) === client]).toEqual([700, true]);
    expect([removed.mock.calls, game.room.left, game.errors]).toEqual([[], [], []]);
    await expectReplay(game, RoomClass);
  });

  test("someone who arrives after the commit, before play goes on, gets their seat as it was", async () => {
    const { game, run } = await crashed(RoomClass);
    await run("seek 5", "commit");
    game.room.left.length = 0;
    await game.join({ name: "cy" });
    const ann = await game.join({ name: "ann" });
    await run("resume");
    expect(heroes(ann.room.state)).toEqual(["ann 700", "bo 0", "cy 0"]);
    expect(ann.room.state.heroes.get(ann.id).secret).toBe("secret-of-ann-at-0");
    expect([game.room.left, game.errors]).toEqual([[], []]);
    await expectReplay(game, RoomClass);
  });

  test("someone who reloads after the commit keeps their seat", async () => {
    const { game, run } = await crashed(RoomClass);
    const second = await game.join({ name: "ann" });
    await run("seek 5", "commit");
    await game.leave(second);
    const third = await game.join({ name: "ann" });
    await run("resume");
    expect([heroes(third.room.state), game.errors]).toEqual([["ann 700", "bo 0"], []]);
    await expectReplay(game, RoomClass);
  });

  test("someone who has not come when play goes on has left, or is waited for", async () => {
    const { game, run } = await crashed(RoomClass);
    await run("seek 5", "commit", "resume");
    expect(heroes(game.room.state)).toEqual(
      RoomClass === Leaving ? ["bo 0"] : ["ann? 700", "bo 0"],
    );
    await expectReplay(game, RoomClass);
  });

  test("the session that gave its seat up does not keep the room open", async () => {
    const { game, run, bo } = await crashed(RoomClass);
    const ann = await game.join({ name: "ann" });
    await run("seek 5", "commit", "resume");
    const disposed = vi.fn();
    game.room._events.once("dispose", disposed);
    game.room.autoDispose = true;
    for (const player of [ann, bo]) await game.leave(player);
    await until(() => disposed.mock.calls.length > 0);
  });
});

test.each([Holding, Awaiting])(
  "$name: a reconnection after the commit finds the seat",
  async (RoomClass) => {
    const { game, run, ann } = await crashed(RoomClass);
    await run("seek 5", "commit");
    await game.reconnect(ann);
    await run("resume");
    expect([heroes(game.room.state), game.errors]).toEqual([["ann 700", "bo 0"], []]);
    await expectReplay(game, RoomClass);
  },
);

describe("a seat whose time runs out after a commit", () => {
  async function runOut(RoomClass: any) {
    const { game, run } = await crashed(RoomClass);
    await run("seek 15", "commit");
    game.room.left.length = 0;
    for (const [, seat] of Object.values<any>(game.room._reconnections)) seat.reject(false);
    await until(() => Object.keys(game.room._reconnections).length === 0);
    return { game, run };
  }

  test.each([Holding, Awaiting])("is given up when play goes on, in %o", async (RoomClass) => {
    const { game, run } = await runOut(RoomClass);
    await run("resume");
    expect([heroes(game.room.state), game.room.left]).toEqual([["bo 0"], ["ann"]]);
    await expectReplay(game, RoomClass);
  });

  test.each([Holding, Awaiting])("is theirs if they come before that, in %o", async (RoomClass) => {
    const { game, run } = await runOut(RoomClass);
    await game.join({ name: "ann" });
    await run("resume");
    expect(heroes(game.room.state)).toEqual(["ann 700", "bo 0"]);
    await expectReplay(game, RoomClass);
  });
});

test("a drop in a second scrub leaves the position shown", async () => {
  const { game, run } = await crashed(Holding);
  const cy = await game.join({ name: "cy" });
  await run("seek 15", "commit", "seek 0");
  await game.drop(cy);
  await game.agree();
  expect([game.doover.status().tick, heroes(game.room.state)]).toEqual([0, []]);
});

test("a commit to while the seat was held brings its person back into it", async () => {
  const { game, run } = await crashed(Holding);
  const ann = await game.join({ name: "ann" });
  pass(100);
  await run("seek 15", "commit", "resume");
  expect([heroes(ann.room.state), ann.room.state.heroes.get(ann.id).gold]).toEqual([
    ["ann 700", "bo 0"],
    700,
  ]);
});

test("a seat follows its person through one new session after another, and so does a closure's client", async () => {
  const { game, run } = await crashed(Holding, "invest");
  const second = await game.join({ name: "ann" });
  await run("seek 5", "commit", "resume");
  pass(250);
  await game.drop(second);
  const third = await game.join({ name: "ann" });
  const paid = vi.fn();
  third.room.onMessage("paid", paid);
  await run("seek 8");
  expect(game.doover.status().warnings).toMatchObject([{ code: "session" }]);
  await run("commit", "resume");
  pass(2000);
  await game.agree();
  expect([heroes(third.room.state), paid.mock.calls.length]).toEqual([["ann 1400", "bo 0"], 1]);
  await expectReplay(game, Holding);
});

test("a session id or a client among settled objects follows its person too", async () => {
  useChunksOf(1);
  class Claiming extends Leaving {
    claims: any[] = [];
    onJoin(client: any, options: any) {
      super.onJoin(client, options);
      this.claims.push({ owner: client.sessionId }, { client });
      this.plugins.doover.still(this.claims);
    }
  }
  const { game, run } = await crashed(Claiming);
  // A commit writes a keyframe, which has the claims in chunks.
  await run("seek 4", "commit", "resume");
  const ann = await game.join({ name: "ann" });
  pass(500);
  await run("seek 4");
  expect(game.room.claims[2].owner).toBe(ann.id);
  await run("commit");
  const [, , { owner }, { client }] = game.room.claims;
  expect([owner, client]).toEqual([ann.id, game.room.clients.getById(ann.id)]);
});

test("a second tab does not take the seat of one that is still connected", async () => {
  const game = await create(Leaving);
  const first = await game.join({ name: "ann" });
  first.room.send("earn", 700);
  await game.settle();
  pass(500);
  await game.join({ name: "ann" });
  for (const text of ["seek 5", "commit"]) await game.doover.run(text);
  expect([game.room.state.heroes.get(first.id).gold, game.room.state.heroes.size]).toEqual([
    700, 2,
  ]);
});

test("a match that goes on from a tape keeps a seat for someone who comes after the commit", async () => {
  const { game } = await crashed(Leaving);
  const { tapeId } = await game.doover.stop();
  await game.doover.save();
  const next = await create(Leaving, {}, "Leaving");
  for (const text of ["pause", `load ${tapeId}`, "seek 5", "commit"]) await next.doover.run(text);
  const ann = await next.join({ name: "ann" });
  await next.doover.resume();
  await next.agree();
  expect(heroes(ann.room.state)).toEqual(["ann 700"]);
  expect(ann.room.state.heroes.get(ann.id).secret).toBe("secret-of-ann-at-0");
});

test("a late arrival keeps what was done since the commit, and nobody has left until play goes on", async () => {
  const { game, bo, run } = await crashed(
    class Chatty extends Leaving {
      plugins = withDoOver({ identify, exclude: ["left"], allowWhileFrozen: ["earn"] });
    },
  );
  const reseated = vi.fn();
  game.doover.on("reseated", reseated);
  game.doover.on("rewindCommitted", () => (game.room.state.steps = 99));
  game.room.left.length = 0;
  await run("seek 5", "commit");
  bo.room.send("earn", 50);
  await game.settle();
  const ann = await game.join({ name: "ann" });
  await run("resume");
  expect([heroes(game.room.state), game.room.state.steps, game.room.left]).toEqual([
    ["ann 700", "bo 50"],
    99,
    [],
  ]);
  expect(reseated.mock.calls).toEqual([[{ from: expect.any(String), to: ann.id }]]);
});

test("a late arrival does not wait for someone else's slow join", async () => {
  let admit: any;
  const { game, run } = await crashed(
    class Queueing extends Leaving {
      async onJoin(client: any, options: any) {
        if (options.name === "cy") await new Promise((resolve) => (admit = resolve));
        super.onJoin(client, options);
      }
    },
  );
  await run("seek 5", "commit");
  const cy = game.join({ name: "cy" });
  await until(() => admit);
  await game.join({ name: "ann" });
  await game.doover.resume();
  admit();
  await cy;
  expect(heroes(game.room.state)).toEqual(["ann 700", "bo 0", "cy 0"]);
});

test("redo after a commit that moved a seat gives the old head", async () => {
  const { game, run } = await crashed(Holding);
  await game.join({ name: "ann" });
  pass(200);
  await run("pause");
  const head = game.room.state.toJSON();
  await run("seek 5", "commit", "redo");
  expect(game.room.state.toJSON()).toEqual(head);
});

test("what the game puts on a client follows the seat", async () => {
  class Tagging extends Leaving {
    heroOf = (client: any) => client.hero;
    onJoin(client: any, options: any) {
      super.onJoin(client, options);
      client.hero = this.state.heroes.get(client.sessionId);
    }
  }
  const { game, run } = await crashed(Tagging);
  const ann = await game.join({ name: "ann" });
  await run("seek 5", "commit", "resume");
  ann.room.send("earn", 1);
  await game.settle();
  expect(heroes(game.room.state)).toEqual(["ann 701", "bo 0"]);
  await expectReplay(game, Tagging);
});

test.each([
  ["a WeakMap", (client: any, known = new WeakMap()) => known.set(client, 1)],
  [
    "a frozen object",
    (client: any, known: any) => Object.freeze({ ...known, [client.sessionId]: 1 }),
  ],
])("a game that knows players through %s is warned before the commit", async (_, add) => {
  const { game, run } = await crashed(
    class Knowing extends Leaving {
      known: any;
      onJoin(client: any, options: any) {
        super.onJoin(client, options);
        this.known = add(client, this.known);
      }
    },
  );
  await game.join({ name: "ann" });
  await run("seek 5");
  expect(game.doover.status().warnings).toContainEqual(
    expect.objectContaining({ code: "session" }),
  );
});

test.each(["reconnect", "join"])("held input is remembered through a %s", async (how) => {
  const { game, ann, run } = await crashed(
    class Held extends Holding {
      plugins = withDoOver({ identify, exclude: ["left"], heldInputs: ["earn"] });
    },
  );
  await (how === "join" ? game.join({ name: "ann" }) : game.reconnect(ann));
  await run("seek 5", "commit", "resume");
  expect(heroes(game.room.state)).toEqual(["ann 1400", "bo 0"]);
});

test("a held input whose handler throws does not cost the others theirs", async () => {
  const game = await create(
    class Held extends Leaving {
      plugins = withDoOver({ identify, heldInputs: ["earn"] });
    },
  );
  const [bo, ann] = [await game.join({ name: "bo" }), await game.join({ name: "ann" })];
  await game.doover.pause();
  game.room.state.heroes.delete(bo.id);
  for (const { room } of [bo, ann]) room.send("earn", 5);
  await game.settle();
  await game.doover.resume();
  expect([heroes(game.room.state), game.errors]).toMatchObject([
    ["ann 5"],
    [{ code: "listener_failed" }],
  ]);
});

describe("the time to reconnect", () => {
  test("does not run in a pause by server code, which no client may end", async () => {
    const game = await create(
      class Unruled extends Holding {
        plugins = withDoOver({ identify, authorize: () => false });
      },
    );
    const [, ann] = [await game.join({ name: "bo" }), await game.join({ name: "ann" })];
    await game.doover.pause();
    const timers = vi.spyOn(globalThis, "setTimeout");
    await game.drop(ann);
    expect(timers.mock.calls.filter(([, ms]) => ms === 77_000)).toEqual([]);
  });

  async function droppedInPause() {
    const game = await create(Holding);
    const [bo, ann] = [await game.join({ name: "bo" }), await game.join({ name: "ann" })];
    await bo.remote.run("pause");
    const timers = vi.spyOn(globalThis, "setTimeout");
    await game.drop(ann);
    const started = () => timers.mock.calls.filter(([, ms]) => ms === 77_000);
    return { game, bo, started };
  }

  test("does not run while the match stands still, and runs out as usual afterwards", async () => {
    const { game, bo, started } = await droppedInPause();
    expect(started()).toEqual([]);
    await bo.remote.run("resume");
    const [[expire]] = started();
    expire();
    await until(() => game.room.left.includes("ann"));
  });

  test("runs for a host who is the only one that could end the pause", async () => {
    const game = await create(Holding);
    const [bo, ann] = [await game.join({ name: "bo" }), await game.join({ name: "ann" })];
    await bo.remote.run("pause");
    const timers = vi.spyOn(globalThis, "setTimeout");
    await game.drop(bo);
    timers.mock.calls.find(([, ms]) => ms === 77_000)![0]();
    await until(() => game.room.left.includes("bo"));
    // He is still waited for as one who may be reloading his page.
    timers.mock.calls.find(([, ms]) => ms === 60_000)![0]();
    await until(() => ann.remote.can("resume"));
  });

  test("runs in a pause that nobody is left to end", async () => {
    const { game, bo, started } = await droppedInPause();
    await game.leave(bo);
    expect(started()).toHaveLength(1);
  });
});
