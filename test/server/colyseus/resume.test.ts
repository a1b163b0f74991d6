import { Room, matchMaker } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore, league } from "doover";
import { DoOver, hostOnly, resumeMatch } from "doover/colyseus";
import { openTape } from "doover/tape";
import { replayRoom } from "doover/testing";
import { describe, expect, test, vi } from "vitest";
import { verifyTape } from "../../../shared/tape/verify.js";
import { pass, useLiveRooms } from "../../support/live.js";
import { until } from "../../support/rooms.js";
import { has } from "../../support/version.js";

const create = useLiveRooms();
let defined = 0;

const Purse = schema({ name: t.string(), gold: t.int32() }, "Purse");
const Purses = schema({ round: t.int32().default(0), purses: t.map(Purse) }, "Purses");

/** A room in which everyone earns, with a hidden pile, random numbers, a timer and a closure for each player. */
function minesWith(options: object = {}, store = new MemoryTapeStore()) {
  class Mines extends Room {
    doover = DoOver.attach(this, {
      store,
      authorize: hostOnly(),
      resumeCountdownMs: 0,
      identify: (client) => client.userData.name,
      ...options,
    });
    state = new Purses();
    pile: { ore: number }[] = [];
    greeters = new Map<string, () => void>();
    rate = 0;

    onCreate({ rate = 1 }) {
      this.rate = rate;
      this.doover.every(1000, "nextRound");
      this.setSimulationInterval(() => this.step(), 50);
      this.onMessage("dig", (client) => this.dig(client));
      this.onMessage("greet", (client) => this.greeters.get(client.sessionId)!());
    }

    step() {
      this.state.purses.forEach((purse) => (purse.gold += this.rate));
      this.pile.push({ ore: this.doover.random() });
      if (this.pile.length > 5) this.pile.shift();
    }

    dig(client) {
      this.state.purses.get(client.sessionId)!.gold += 100;
      this.doover.event("dug", { by: client.userData.name });
    }

    nextRound() {
      void this.doover.mark(`round ${++this.state.round}`);
    }

    onJoin(client, { name }) {
      client.userData = { name };
      const purse = Object.assign(new Purse(), { name, gold: 0 });
      this.state.purses.set(client.sessionId, purse);
      this.greeters.set(client.sessionId, () => client.send("hello", purse.gold));
    }

    onLeave(client) {
      this.state.purses.delete(client.sessionId);
      this.greeters.delete(client.sessionId);
    }
  }
  return { Mines, store };
}

const goldOf = ({ room }) =>
  Object.fromEntries([...room.state.purses.values()].map(({ name, gold }) => [name, gold]));

/** Ann and Bob play for 2.5 s, and Ann digs once. */
async function play(RoomClass, before = async (_game, _ann, _bob) => {}) {
  const name = `mines${defined++}`;
  const game = await create(RoomClass, { rate: 2 }, name);
  const [ann, bob] = [await game.join({ name: "ann" }), await game.join({ name: "bob" })];
  pass(1500);
  ann.room.send("dig");
  await game.settle();
  await before(game, ann, bob);
  pass(1000);
  const { tapeId } = await game.doover.save();
  return { game, ann, bob, name, tape: tapeId as string };
}

async function resume(name, options) {
  return create.existing((await resumeMatch(name, options)).roomId);
}

async function savedTape({ doover }, store) {
  await doover.stop();
  return openTape(await store.open((await doover.save()).tapeId));
}

describe("a resumed match", () => {
  test("stands paused where its tape ends, and then plays on as the first room does", async () => {
    const { Mines, store } = minesWith();
    const { game, name, tape } = await play(Mines);
    const was = game.doover.status();
    const next = await resume(name, { store, tape });
    expect(next.doover.status()).toMatchObject({
      state: "paused",
      tick: was.headTick,
      timeMs: was.headTimeMs,
      markers: was.markers,
    });
    expect(next.doover.status().warnings).toBeUndefined();
    expect(next.doover.now()).toBe(game.doover.now());
    await next.join({ name: "bob" });
    await next.join({ name: "ann" });
    expect(goldOf(next)).toEqual({ ann: 200, bob: 100 });
    await next.doover.resume();
    pass(1000);
    expect(goldOf(next)).toEqual(goldOf(game));
    expect(next.room.pile).toEqual(game.room.pile);
    expect(next.room.state.round).toBe(3);
    await next.agree();
    expect(next.errors).toEqual([]);
  });

  test("gives a player the closure that their join made, which reaches their new connection", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    const next = await resume(name, { store, tape });
    const ann = await next.join({ name: "ann" });
    await next.doover.resume();
    const hello = new Promise((resolve) => ann.room.onMessage("hello", resolve));
    ann.room.send("greet");
    expect(await hello).toBe(200);
  });

  test("has one tape from its first tick, which verifies and replays across two resumes", async () => {
    const { Mines, store } = minesWith();
    const first = await play(Mines);
    let { tape } = first;
    let read;
    for (const round of [3, 4]) {
      const next = await resume(first.name, { store, tape });
      const ann = await next.join({ name: "ann" });
      await next.join({ name: "bob" });
      await next.doover.resume();
      ann.room.send("dig");
      await next.settle();
      pass(1000);
      expect(next.room.state.round).toBe(round);
      expect(next.errors).toEqual([]);
      read = await savedTape(next, store);
      expect(read.info.continues.id).toBe(tape);
      tape = read.info.id;
    }
    expect(read.info).toMatchObject({ firstTick: 0, parent: null, players: ["ann", "bob"] });
    expect(read.info.markers.map(({ label }) => label)).toEqual(
      [1, 2, 3, 4].map((n) => `round ${n}`),
    );
    expect(await read.events()).toHaveLength(3);
    expect(read.info.audit.filter(({ command }) => command.startsWith("resumeMatch"))).toHaveLength(
      2,
    );
    expect((await read.stateAt(20)).round).toBe(1);
    expect((await verifyTape(await store.open(tape))).problems).toEqual([]);
    const replay = await replayRoom(Mines, read);
    expect(replay.result).toMatchObject({ divergence: null, endMatches: true });
    await replay.dispose();
  });

  test.each([
    ["a marker", "round 1", 20],
    ["a tick", 7, 7],
    ["a time", { timeMs: 2000 }, 40],
  ])("begins at %s", async (_what, at, tick) => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    const next = await resume(name, { store, tape, at });
    expect(next.doover.status().tick).toBe(tick);
    expect(goldOf(next).bob).toBe(tick * 2);
    expect(next.doover.status().markers).toHaveLength(Math.floor(tick / 20));
  });

  test("begins before everyone left, if its tape ends in an empty room", async () => {
    const { Mines, store } = minesWith();
    const { game, ann, bob, name, tape } = await play(Mines);
    game.room.autoDispose = false;
    await game.leave(ann);
    pass(100);
    await game.leave(bob);
    pass(100);
    await game.doover.save();
    expect(goldOf(await resume(name, { store, tape }))).toEqual({ ann: 200, bob: 100 });
  });

  test("begins with its players, if it went on without any of them the last time", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    const { doover } = await resume(name, { store, tape });
    await doover.resume();
    pass(100);
    const again = await resume(name, { store, tape: (await doover.save()).tapeId });
    expect(goldOf(again)).toEqual({ ann: 200, bob: 100 });
  });

  test.each([{}, { restorePointMs: 250 }, { random: "reseed" }])(
    "can be rewound to before it was resumed, with %o",
    async (options) => {
      const { Mines, store } = minesWith(options);
      const { name, tape } = await play(Mines);
      const earlier = await openTape(await store.open(tape));
      const next = await resume(name, { store, tape });
      const ann = await next.join({ name: "ann" });
      await next.join({ name: "bob" });
      await next.doover.resume();
      pass(500);
      const [gold, pile] = [goldOf(next), [...next.room.pile]];
      const { tick, warnings } = await next.doover.to("round 1");
      expect(warnings).toEqual([]);
      expect(goldOf(next)).toEqual({ ann: 40, bob: 40 });
      await next.agree();
      await next.doover.cancel();
      expect(goldOf(next)).toEqual(gold);
      pile.forEach((ore, i) => expect(next.room.pile[i]).toBe(ore));

      await next.doover.to("round 1");
      await next.doover.commit();
      expect(next.room.pile).toEqual((await earlier.worldAt(tick)).pile);
      expect(next.room.state.purses.get(ann.id).name).toBe("ann");
      await next.doover.resume();
      pass(1000);
      expect(goldOf(next)).toEqual({ ann: 80, bob: 80 });
      const shown = await next.doover.back(1.5);
      expect(shown.tick).toBeLessThanOrEqual(10);
      expect(goldOf(next)).toEqual({ ann: shown.tick * 2, bob: shown.tick * 2 });
      await next.doover.cancel();
      await next.agree();
      expect(next.errors).toEqual([]);
      const replay = await replayRoom(Mines, await savedTape(next, store));
      expect(replay.result).toMatchObject({ divergence: null, endMatches: true });
      await replay.dispose();
    },
  );

  test("has a password that nobody can guess, with a warning, unless it is given the real one", async () => {
    const { Mines, store } = minesWith();
    const passwords: string[] = [];
    class Guarded extends Mines {
      onCreate(options) {
        super.onCreate(options);
        passwords.push(options.password);
      }
    }
    const name = `mines${defined++}`;
    const game = await create(Guarded, { password: "sesame" }, name);
    const tape = (await game.doover.save()).tapeId;
    expect((await resume(name, { store, tape })).doover.status().warnings).toMatchObject([
      { code: "not_on_tape", path: "options.password" },
    ]);
    await resume(name, { store, tape });
    expect(new Set([...passwords, "[redacted]"]).size).toBe(4);
    const given = await resume(name, { store, tape, options: { password: "sesame" } });
    expect([passwords.at(-1), given.doover.status().warnings]).toEqual(["sesame", undefined]);
  });

  test("keeps its barrier", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines, (game) => game.doover.barrier("payout"));
    await expect(resumeMatch(name, { store, tape, at: 5 })).rejects.toMatchObject({
      code: "barrier",
    });
    const next = await resume(name, { store, tape });
    await next.doover.seek(5);
    await expect(next.doover.commit()).rejects.toMatchObject({ code: "barrier" });
  });
});

describe("the players of a resumed match", () => {
  test("keep their seats until they come, and one who has not when play goes on has left", async () => {
    const { Mines, store } = minesWith({ maxPauseSeconds: 0.01 });
    const { name, tape } = await play(Mines);
    const next = await resume(name, { store, tape });
    await next.leave(await next.join({ name: "bob" }));
    pass(60_000);
    expect(next.doover.status().pauseEndsInMs).toBeUndefined();
    const bob = await next.join({ name: "bob" });
    expect(goldOf(next)).toEqual({ ann: 200, bob: 100 });
    await next.doover.resume();
    expect([...next.room.state.purses.keys()]).toEqual([bob.id]);
    await next.agree();
  });

  test("keep the host's role and their order in `clients`, whoever comes first", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    const next = await resume(name, { store, tape });
    const bob = await next.join({ name: "bob" });
    await expect(bob.remote.run("resume")).rejects.toMatchObject({ code: "unauthorized" });
    const ann = await next.join({ name: "ann" });
    expect(await ann.remote.run("resume")).toMatchObject({ state: "recording" });
    expect([...next.room.clients].map(({ sessionId }) => sessionId)).toEqual([ann.id, bob.id]);
  });

  test("have only the pauses that they had left, and a ready check waits for the absent side", async () => {
    const { Mines, store } = minesWith({
      authorize: league(),
      pauseQuota: { count: 1 },
      resumeWhenReady: true,
      team: (client) => (client.userData.name === "ann" ? "red" : "blue"),
    });
    const { name, tape } = await play(Mines, async (game, ann) => {
      await ann.remote.run("pause");
      await game.doover.resume();
    });
    const next = await resume(name, { store, tape });
    const ann = await next.join({ name: "ann" });
    await ann.remote.run("ready");
    expect(next.doover.status().ready).toEqual({ ready: ["red"], waiting: ["blue"] });
    const bob = await next.join({ name: "bob" });
    await bob.remote.run("ready");
    await until(() => !next.doover.frozen);
    await expect(ann.remote.run("pause")).rejects.toMatchObject({ code: "quota" });
    expect(await bob.remote.run("pause")).toMatchObject({ state: "paused" });
    expect(next.errors).toEqual([]);
  });

  test("can join by id although the game had locked the room, and matchmaking sends nobody else", async () => {
    const { Mines, store } = minesWith({ rewindListing: true });
    const { name, tape } = await play(Mines, async (game) => {
      await game.room.lock();
      await game.room.setMetadata({ map: "deep" });
    });
    const next = await resume(name, { store, tape });
    const listed = async () => (await matchMaker.query({ roomId: next.room.roomId }))[0];
    expect(await listed()).toMatchObject({ private: true, locked: false, clients: 0 });
    await next.join({ name: "ann" });
    await next.doover.resume();
    await until(async () => (await listed()).locked);
    expect(await listed()).toMatchObject({ private: false, clients: 1, metadata: { map: "deep" } });
  });

  test("do not lose their place to a stranger, whose join leaves no trace", async () => {
    const { Mines, store } = minesWith();
    class Duel extends Mines {
      maxClients = 2;
      onLeave(client) {
        super.onLeave(client);
        this.state.round = -1;
      }
    }
    const { name, tape } = await play(Duel);
    const next = await resume(name, { store, tape });
    await expect(next.join({ name: "eve" })).rejects.toThrow("waiting for its players");
    vi.mocked(console.error).mockClear();
    await next.join({ name: "ann" });
    await next.join({ name: "bob" });
    expect([goldOf(next), next.room.state.round]).toEqual([{ ann: 200, bob: 100 }, 2]);
    await next.doover.resume();
    pass(100);
    await next.agree();
    const replay = await replayRoom(Duel, await savedTape(next, store));
    expect(replay.result).toMatchObject({ divergence: null, endMatches: true });
    await replay.dispose();
  });

  test("are not locked out by what the game does when the first of them comes", async () => {
    const { Mines, store } = minesWith();
    class Locking extends Mines {
      onJoin(client, options) {
        super.onJoin(client, options);
        if (this.state.purses.size >= 2) void this.lock();
        void this.setPrivate(false);
      }
    }
    const { name, tape } = await play(Locking);
    const next = await resume(name, { store, tape });
    await next.join({ name: "ann" });
    await next.join({ name: "bob" });
    expect(await matchMaker.query({ roomId: next.room.roomId })).toMatchObject([{ private: true }]);
    await next.doover.resume();
    expect(next.room.locked).toBe(true);
  });

  test.each([
    ["at once", (rank) => rank],
    ["later", (rank) => Promise.resolve(rank)],
  ])("have stand-ins whose `onJoin` gets what `external` answered %s", async (_when, give) => {
    const { Mines, store } = minesWith();
    const ask = vi.fn((name) => give(`${name} the first`));
    class Ranked extends Mines {
      titles = new Map();
      async onJoin(client, options) {
        const answer = this.doover.external("rank", () => ask(options.name));
        const title = (answer instanceof Promise ? await answer : answer).toUpperCase();
        super.onJoin(client, options);
        this.titles.set(client.sessionId, () => title);
      }
    }
    const { name, tape } = await play(Ranked);
    const { room } = await resume(name, { store, tape });
    expect([...room.titles.values()].map((title) => title())).toEqual([
      "ANN THE FIRST",
      "BOB THE FIRST",
    ]);
    expect(ask).toHaveBeenCalledTimes(2);
  });

  test("are sent nothing by an `onJoin` that is taken back, if they have their old session", async () => {
    const { Mines, store } = minesWith({ recordMessages: true });
    const charged = vi.fn();
    class Dealing extends Mines {
      deck = ["ace of bats", "king of bats", "queen of bats"];
      async onJoin(client, options) {
        super.onJoin(client, options);
        await Promise.resolve();
        const card = this.deck.pop();
        if (!this.doover.replaying) charged();
        client.send("card", card);
        this.broadcast("dealt", card);
        this.doover.event("dealt");
        void this.doover.mark("dealt");
        void this.doover.barrier("dealt");
        await this.setMetadata({ left: this.deck.length });
      }
    }
    const { game, ann, name, tape } = await play(Dealing);
    const next = await resume(name, { store, tape });
    const back = await next.joinAs(ann.id, { name: "ann" });
    await next.settle();
    expect(Buffer.concat(back.frames).includes("ace of bats")).toBe(false);
    expect(charged).toHaveBeenCalledTimes(2);
    expect(next.room.metadata).toEqual({ left: 1 });
    expect(next.doover.status().markers).toEqual(game.doover.status().markers);
    const read = await savedTape(next, store);
    expect([await read.events(), await read.messages()].map(({ length }) => length)).toEqual([
      3, 4,
    ]);
  });

  test("get the closures that their join made, on both sides of an `await` in which ticks were recorded", async () => {
    const { Mines, store } = minesWith();
    class Slow extends Mines {
      late = new Map();
      async onJoin(client, options) {
        super.onJoin(client, options);
        const own = { name: () => options.name, shout: undefined as any };
        this.late.set(client.sessionId, own);
        await new Promise(setImmediate);
        pass(100);
        own.shout = () => options.name.toUpperCase();
      }
    }
    const { name, tape } = await play(Slow);
    const { room, doover } = await resume(name, { store, tape });
    expect(doover.status().warnings).toBeUndefined();
    expect([...room.late.values()].map((own) => own.name() + own.shout())).toEqual([
      "annANN",
      "bobBOB",
    ]);
  });

  test("need no `identify` if the server gives them their old session, even where the game refuses joins", async () => {
    const { Mines, store } = minesWith({ identify: undefined });
    class Closed extends Mines {
      onJoin(client, options) {
        if (this.state.round > 0) throw new Error("The match has begun.");
        super.onJoin(client, options);
      }
    }
    const { ann: before, name, tape } = await play(Closed);
    const next = await resume(name, { store, tape });
    expect(next.doover.status().warnings).toMatchObject([{ code: "session" }]);
    await expect(next.join({ name: "ann" })).rejects.toThrow();
    vi.mocked(console.error).mockClear();
    const ann = await next.joinAs(before.id, { name: "ann" });
    await next.doover.resume();
    expect(goldOf(next)).toEqual({ ann: 200 });
    const hello = new Promise((resolve) => ann.room.onMessage("hello", resolve));
    ann.room.send("greet");
    expect(await hello).toBe(200);
    await next.agree();
  });
});

describe("a world that holds closures", () => {
  function fusesWith(options: object) {
    const { Mines, store } = minesWith(options);
    const paid = vi.fn();
    class Fuses extends Mines {
      dig(client) {
        const purse = this.state.purses.get(client.sessionId)!;
        this.clock.setTimeout(() => (purse.gold += 1000), 1500);
        if (!this.doover.replaying) paid();
      }
    }
    return { Fuses, store, paid };
  }

  test("is refused by its path, and leaves no room and no tape", async () => {
    const { Fuses, store } = fusesWith({});
    const { name, tape } = await play(Fuses);
    await expect(resumeMatch(name, { store, tape })).rejects.toMatchObject({
      code: "cannot_rebuild",
      message: expect.stringMatching(/timers.*`rerun`/),
    });
    vi.mocked(console.error).mockClear();
    expect(await matchMaker.query({ name })).toHaveLength(1);
    expect(await store.list()).toHaveLength(1);
  });

  test("is reached with `rerun`, with guarded side effects left out", async () => {
    const { Fuses, store, paid } = fusesWith({ rerun: true });
    const { game, name, tape } = await play(Fuses, async ({ doover }) => {
      await doover.mark("before");
      pass(200);
      await doover.to("before");
      await doover.commit();
      await doover.resume();
    });
    const next = await resume(name, { store, tape });
    expect(next.doover.replaying).toBe(false);
    await next.join({ name: "ann" });
    await next.join({ name: "bob" });
    await next.doover.resume();
    pass(1000);
    expect(goldOf(next).ann).toBeGreaterThan(1000);
    expect(goldOf(next)).toEqual(goldOf(game));
    expect(paid).toHaveBeenCalledTimes(1);
    await next.agree();
    expect(next.errors).toEqual([]);
    expect(await matchMaker.query({ roomId: next.room.roomId })).toMatchObject([{ clients: 2 }]);
  });

  test("gives the players their seats although they changed sessions on the tape", async () => {
    const { Fuses, store } = fusesWith({ rerun: true });
    const { name, tape } = await play(Fuses);
    const second = await resume(name, { store, tape });
    await second.join({ name: "ann" });
    const third = await resume(name, { store, tape: (await second.doover.save()).tapeId });
    const ann = await third.join({ name: "ann" });
    expect(third.room.state.purses.get(ann.id).gold).toBe(100);
  });

  test("runs `onAuth` again for a player whom `auth` does not know", async () => {
    const { Fuses, store } = fusesWith({ rerun: true });
    class Authed extends Fuses {
      onAuth(_client, { name }) {
        return { name };
      }
      onJoin(client) {
        super.onJoin(client, client.auth);
      }
    }
    const { name, tape } = await play(Authed);
    const next = await resume(name, { store, tape, auth: () => undefined });
    expect(Object.keys(goldOf(next))).toEqual(["ann", "bob"]);
  });

  test("warns that a closure will not see what a do-over to before the resume makes anew", async () => {
    const { Fuses, store } = fusesWith({ rerun: true });
    const { name, tape } = await play(Fuses);
    const { doover } = await resume(name, { store, tape });
    expect((await doover.seek(35)).warnings).toMatchObject([
      { code: "edited", path: expect.stringContaining("timers") },
    ]);
  });

  test("says what it was run again without", async () => {
    const { Fuses, store } = fusesWith({ rerun: true });
    const { name, tape } = await play(Fuses, async (game, ann) => {
      ann.room.send("dig", { password: "sesame" });
      await game.settle();
    });
    expect((await resume(name, { store, tape })).doover.status().warnings).toMatchObject([
      { code: "not_on_tape", message: expect.stringContaining("messages.dig") },
    ]);
  });

  test("does not go live if running it again gives another match", async () => {
    const { Fuses, store } = fusesWith({ rerun: true });
    let bonus = 0;
    class Changed extends Fuses {
      nextRound() {
        super.nextRound();
        this.state.round += bonus;
      }
    }
    const { name, tape } = await play(Changed);
    bonus = 1;
    await expect(resumeMatch(name, { store, tape })).rejects.toMatchObject({
      code: "cannot_rebuild",
      message: expect.stringContaining("tick 20: state.round was 1, and is now 2"),
    });
    vi.mocked(console.error).mockClear();
    expect(await store.list()).toHaveLength(1);
  });

  test("asks the outside world what it was still waiting for, and nothing that the tape answers", async () => {
    const { Mines, store } = minesWith({ rerun: true });
    const answers: ((gold: number) => void)[] = [];
    class Assayed extends Mines {
      async dig(client) {
        const ask = () => new Promise<number>((resolve) => answers.push(resolve));
        const gold = await this.doover.external("assay", ask);
        this.state.purses.get(client.sessionId)!.gold += gold;
      }
    }
    const { game, name, tape } = await play(Assayed);
    answers.pop()!(7);
    await until(() => goldOf(game).ann === 107);
    pass(100);
    await game.doover.save();
    await resume(name, { store, tape });
    expect(answers).toHaveLength(0);
    const next = await resume(name, { store, tape, at: 40 });
    answers.pop()!(9);
    await until(() => goldOf(next).ann === 89);
  });
});

test.each([false, true])(
  "a tape that ends before `external` has answered gives a warning, or asks again if `rerun` is %s",
  async (rerun) => {
    const { Mines, store } = minesWith({ rerun });
    const ask = vi.fn(() => new Promise(() => {}));
    class Waiting extends Mines {
      async dig() {
        await this.doover.external("assay", ask);
      }
    }
    const { name, tape } = await play(Waiting);
    const { warnings = [] } = (await resume(name, { store, tape })).doover.status();
    expect(warnings.map(({ code }) => code)).toEqual(rerun ? [] : ["await"]);
    expect(ask).toHaveBeenCalledTimes(rerun ? 2 : 1);
  },
);

describe("resumeMatch refuses", () => {
  test("what is no tape of that room, or no position on it", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    const codeOf = (roomName, options) => resumeMatch(roomName, options).catch(({ code }) => code);
    expect(await codeOf(name, { store, tape: "missing" })).toBe("no_tape");
    expect(await codeOf(name, { store, tape, at: "round 9" })).toBe("no_marker");
    expect(await codeOf(name, { store, tape, at: 9999 })).toBe("no_tick");
    expect(await codeOf("other", { store, tape })).toBe("wrong_tape");
    expect(await codeOf(name, { tape })).toBe("bad_argument");
    expect(await codeOf(name, undefined)).toBe("bad_argument");
  });

  test.runIf(has.newest)("an id that the first room still has, and leaves no tape", async () => {
    const { Mines, store } = minesWith();
    class Coded extends Mines {
      onCreate(options) {
        super.onCreate(options);
        this.roomId = "MINE";
      }
    }
    const { name, tape } = await play(Coded);
    await expect(resumeMatch(name, { store, tape })).rejects.toThrow("another room still has");
    expect(await store.list()).toHaveLength(1);
  });

  test.runIf(has.newest)(
    "a room that the matchmaker's driver cannot list, and leaves no tape",
    async () => {
      const { Mines, store } = minesWith();
      const { name, tape } = await play(Mines);
      vi.spyOn(matchMaker.driver as any, "insert").mockRejectedValueOnce(
        new Error("Redis is down."),
      );
      await expect(resumeMatch(name, { store, tape })).rejects.toThrow("Redis is down.");
      expect(await store.list()).toHaveLength(1);
    },
  );

  test("a room that has no DoOver, and leaves none behind", async () => {
    const { Mines, store } = minesWith();
    const { name, tape } = await play(Mines);
    create.server().server.define(name, class extends Room {});
    await expect(resumeMatch(name, { store, tape })).rejects.toThrow("has no DoOver");
    expect(await matchMaker.query({ name })).toHaveLength(1);
  });
});
