import { EventEmitter } from "node:events";
import { Socket } from "node:net";
import { Decoder, Encoder } from "@colyseus/schema";
import { MemoryTapeStore, Recording } from "doover";
import { pino } from "pino";
import { describe, expect, test } from "vitest";
import { limits } from "../../../shared/limits.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { inflatedText } from "../../support/inflate.js";
import { seeded } from "../../support/random.js";
import { record } from "../../support/recording.js";
import { World, mutateSchema } from "../../support/schemas.js";

describe("what is in the world", () => {
  test("W2: a collection's symbol keys and hidden fields are rewound", async () => {
    const cooldown = Symbol("cooldown");
    const dress = (list: any) =>
      Object.defineProperty(Object.assign(list, { [cooldown]: 0 }), "ammo", {
        value: 0,
        writable: true,
      });
    const { recording, world, play } = await record([new Map(), new Set(), [1]].map(dress));
    play(3, () => world.forEach((list) => (list[cooldown]++, list.ammo++)));
    await recording.seek(1);
    expect(world.flatMap((list) => [list[cooldown], list.ammo])).toEqual([1, 1, 1, 1, 1, 1]);
  });

  test("W4: I/O is held by reference and logged, and no getter runs", async () => {
    class Pool extends EventEmitter {
      used = 0;
      query() {}
    }
    class Boss extends EventEmitter {
      hp = 5;
      destroy() {}
    }
    const lines: any[] = [];
    const logger = pino({}, { write: (line) => lines.push(JSON.parse(line)) });
    const world = {
      socket: new Socket(),
      pool: new Pool(),
      boss: new Boss(),
      log: logger,
      promise: Promise.resolve(),
      weak: new WeakMap(),
      callback: () => 1,
      get trap() {
        throw new Error("A getter ran.");
      },
    };
    const { recording, play, errors } = await record(world, { logger });
    const { callback, socket } = world;
    play(1, () => {
      world.pool.used++;
      world.boss.hp--;
      world.boss.on("hit", callback);
      Object.assign(world, { callback: () => 2, socket: new Socket() });
    });
    await recording.seek(0);
    expect([world.pool.used, world.boss.hp, world.boss.listenerCount("hit"), errors]).toEqual([
      1,
      5,
      1,
      [],
    ]);
    expect(world.callback).toBe(callback);
    expect(world.socket).toBe(socket);
    expect(lines.find((line) => line.skipped).skipped.map(({ path }: any) => path)).toEqual([
      "socket",
      "pool",
      "log",
      "promise",
      "weak",
    ]);
  });

  test("exclude leaves fields, paths and classes alone, and include enters what looks like I/O", async () => {
    class Wallet {
      coins = 0;
    }
    class Door extends EventEmitter {
      open = false;
      connect() {}
    }
    const world = {
      hits: 0,
      cache: { n: 0 },
      alias: {} as any,
      players: { a: { ping: 0, x: 0, wallet: new Wallet() } },
      door: new Door(),
    };
    world.alias = world.cache;
    const { recording, play } = await record(world, {
      exclude: ["hits", "cache", "players.*.ping", Wallet],
      include: [Door],
    });
    const { a } = world.players;
    play(
      3,
      () => (
        world.hits++,
        world.cache.n++,
        a.ping++,
        a.x++,
        a.wallet.coins++,
        (world.door.open = true)
      ),
    );
    await recording.seek(0);
    expect([world.hits, world.cache.n, a.ping, a.wallet.coins, a.x, world.door.open]).toEqual([
      3,
      3,
      3,
      3,
      0,
      false,
    ]);
    expect(Object.keys(a)).toEqual(["ping", "x", "wallet"]);
  });

  test("W2: symbols, hidden properties, buffers and their views come back", async () => {
    const tag = Symbol("tag");
    const buffer = new ArrayBuffer(8);
    const world = {
      keyed: { [tag]: 1 },
      kind: tag,
      pattern: /a/g,
      view: new DataView(buffer),
      floats: new Float32Array(buffer),
      bytes: Buffer.from("ab"),
    };
    const { recording, play } = await record(world);
    play(
      1,
      () => (
        world.keyed[tag]++,
        (world.kind = Symbol() as any),
        world.pattern.test("a"),
        (world.floats[1] = 2.5),
        world.bytes.write("zz")
      ),
    );
    await recording.seek(0);
    expect([
      world.keyed[tag],
      world.kind,
      world.pattern.lastIndex,
      world.floats[1],
      String(world.bytes),
    ]).toEqual([1, tag, 0, 0, "ab"]);
    await recording.cancel();
    expect([world.keyed[tag], world.pattern.lastIndex, world.view.getFloat32(4, true)]).toEqual([
      2, 1, 2.5,
    ]);
  });

  test("a field named like code is only a name, once its shape is compiled", async () => {
    const key = '"]; throw new Error("ran"); //\u2028';
    const { recording, world, play, errors } = await record({ [key]: 0 });
    play(500, () => world[key]++);
    await recording.seek(400);
    expect([world[key], errors]).toEqual([400, []]);
  });

  test("W5: an object that two recordings reach is never restored, with one warning", async () => {
    const bank = { coins: 0 };
    const one = await record({ n: 0, bank });
    const two = await record({ vault: { bank } });
    two.play(200, () => bank.coins++);
    one.play(3, () => (one.world.n++, bank.coins++));
    await one.recording.seek(0);
    expect([one.world.n, bank.coins]).toEqual([0, 203]);
    expect(two.errors.map((error) => error.message)).toEqual([
      expect.stringContaining("vault.bank is shared"),
    ]);
  });

  test("a Schema state with the game's own encoder keeps its decoder right", async () => {
    const random = seeded(3);
    const state = new World();
    const encoder = new Encoder(state);
    const decoder = new Decoder(new World());
    const sync = () => (
      decoder.decode(encoder.encode()),
      encoder.discardChanges(),
      JSON.stringify(decoder.state.units) + JSON.stringify(decoder.state.floor)
    );
    const world = { state, stash: [] };
    const { recording, play } = await record(world);
    const history = [sync()];
    play(150, () => (mutateSchema(state, world.stash, [], random), history.push(sync())));
    for (const tick of [140, 20, 90, 150, 0, 75]) {
      await recording.seek(tick);
      expect(JSON.parse(`[${sync().replace("}[", "},[")}]`)).toEqual(
        JSON.parse(`[${history[tick].replace("}[", "},[")}]`),
      );
    }
  });
});

describe("P5: redaction", () => {
  test("credentials and redacted paths rewind live, and are in no byte of the tape", async () => {
    const world = {
      password: "hunter-one",
      config: { STRIPE_API_KEY: "key-one" },
      secretWord: "apple",
      deck: [{ face: "ace-hidden" }, { face: "king-drawn" }],
      table: [] as any[],
      pin: 1234.5,
    };
    const { recording, play, tape, store, tapeId } = await record(world, {
      redact: ["deck", "pin"],
    });
    play(
      1,
      () => ((world.password = "hunter-two"), world.pin++, (world.deck[0].face = "ace-hidden-too")),
    );
    play(1, () => world.table.push(world.deck.pop()));
    play(70, () => world.pin++);
    await recording.seek(0);
    expect(world).toMatchObject({
      password: "hunter-one",
      pin: 1234.5,
      deck: [{ face: "ace-hidden" }, { face: "king-drawn" }],
      table: [],
    });
    await recording.seek(2);
    await recording.commit();
    expect(world).toMatchObject({
      password: "hunter-two",
      pin: 1235.5,
      deck: [{ face: "ace-hidden-too" }],
    });
    await recording.stop();
    expect(await (await tape()).stateAt(2)).toEqual({
      password: "[redacted]",
      config: { STRIPE_API_KEY: "[redacted]" },
      secretWord: "apple",
      deck: "[redacted]",
      table: [{ face: "king-drawn" }],
      pin: "[redacted]",
    });
    const source = await store.open(tapeId);
    const text = await inflatedText(source);
    expect(text).toContain("king-drawn");
    expect(text).not.toMatch(/hunter|key-one|ace-hidden/);
    expect((await verifyTape(source)).ok).toBe(true);
  });
});

describe("what stands still", () => {
  const compared = (recording: Recording) =>
    recording.stats().costliestPaths.reduce((sum, path) => sum + path.values, 0);
  const grid = () =>
    Array.from({ length: 50 }, () => Array.from({ length: 50 }, () => ({ tile: 0 })));

  test("what is frozen all the way down is not compared, and still comes and goes", async () => {
    const frozen = () =>
      Object.freeze(grid().map((row) => Object.freeze(row.map((cell) => Object.freeze(cell)))));
    const first = frozen();
    const { recording, world, play } = await record({
      map: first,
      loose: Object.freeze([{ n: 0 }]),
    });
    const { objects } = recording.stats();
    play(2, () => world.loose[0].n++);
    expect(compared(recording)).toBeLessThan(50);
    play(1, () => (world.map = frozen()));
    expect(recording.stats().objects).toBe(objects);
    await recording.seek(1);
    expect(world.map).toBe(first);
    expect(world.loose[0].n).toBe(1);
  });

  test("what is declared still is compared only when it is said to have changed, or at a pause", async () => {
    const { recording, world, play } = await record({ grid: grid() as any[][] });
    recording.still(world.grid);
    play(2);
    expect(compared(recording)).toBeLessThan(50);
    const { objects } = recording.stats();
    play(1, () => ((world.grid[3][4].tile = 1), recording.changed(world.grid[3][4])));
    play(1, () => ((world.grid[5][6] = { tile: 2 }), recording.changed(world.grid[5])));
    play(3);
    expect(recording.stats().objects).toBe(objects);
    world.grid[7][8].tile = 3;
    const tiles = () => [world.grid[3][4].tile, world.grid[5][6].tile, world.grid[7][8].tile];
    for (const [tick, expected] of [
      [2, [0, 0, 0]],
      [3, [1, 0, 0]],
      [7, [1, 2, 0]],
      [8, [1, 2, 3]],
    ] as const) {
      await recording.seek(tick);
      expect(tiles()).toEqual(expected);
    }
    await recording.commit();
    await recording.resume();
    play(2);
    expect(compared(recording)).toBeLessThan(50);
  });
});

describe("W9: the window", () => {
  test("by seconds: old ticks go, what was built stays, and the tape has them all", async () => {
    const { recording, world, play, tape } = await record(
      { walls: [] as number[], n: 0 },
      { windowSeconds: 10 },
    );
    play(3000, (tick) => (world.n++, tick < 5 && world.walls.push(tick)));
    expect(await recording.seek(0)).toMatchObject({
      tick: 2900,
      oldestTick: 2900,
      oldestTimeMs: 290_000,
    });
    expect(world).toEqual({ walls: [1, 2, 3, 4], n: 2900 });
    await recording.commit();
    expect((await recording.seek(0)).tick).toBe(2900);
    expect(await (await tape()).stateAt(2)).toEqual({ walls: [1, 2], n: 2 });
  });

  test("by bytes: it stays within its bound, and removed objects are let go", async () => {
    const random = seeded(1);
    const { recording, world, play } = await record(
      { shots: [] as object[], n: 0 },
      { windowBytes: 400_000 },
    );
    const { trackers } = recording.parts.control.live!.journal;
    let most = 0;
    play(4000, (tick) => {
      world.n++;
      if (world.shots.push({ x: random.next() }) > 10) world.shots.shift();
      if (tick % 50 === 0) most = Math.max(most, recording.stats().windowBytes);
    });
    const { oldestTick } = await recording.seek(0);
    expect(oldestTick).toBeGreaterThan(2500);
    expect(oldestTick).toBeLessThan(3900);
    expect([world.n, world.shots.length]).toEqual([oldestTick, 10]);
    expect(most).toBeLessThan(480_000);
    expect(trackers.withId(100)).toBeUndefined();
  });
});

describe("limits", () => {
  const list = (length: number) => {
    let head: any = null;
    for (let i = 0; i < length; i++) head = { next: head };
    return head;
  };

  test("a long linked list does not overflow the stack", async () => {
    const { recording, world, play, tape } = await record({ head: list(50_000) });
    const { head } = world;
    play(1, () => (world.head = null));
    await recording.seek(0);
    expect(world.head).toBe(head);
    let length = 0;
    for (let at = (await (await tape()).stateAt<any>(0)).head; at; at = at.next) length++;
    expect(length).toBe(50_000);
  });

  test.each([
    ["deep", () => list(limits.depth + 1), /deep at level\.big\.next/],
    [
      "many",
      () => Array.from({ length: limits.objects }, () => ({})),
      /most of them under level\.big\./,
    ],
    ["long", () => new Array(2 ** 31), /level\.big has more than/],
  ])("a world that is too %s is refused at arm, by path", async (_what, make, message) => {
    const store = new MemoryTapeStore();
    const recording = new Recording({ world: { level: { big: make() } }, store });
    await expect(recording.arm()).rejects.toMatchObject({
      code: "limit",
      message: expect.stringMatching(message),
    });
    expect([recording.status().state, await store.list()]).toEqual(["idle", []]);
  });

  test("C9: a limit that is hit mid-match ends the recording and keeps the tape so far", async () => {
    const { recording, world, play, errors, tape, store, tapeId } = await record({
      n: 0.5,
      big: [] as unknown[],
    });
    play(70, () => world.n++);
    play(1, () => (world.n++, (world.big = new Array(2 ** 31))));
    expect([recording.status().state, recording.frozen, errors[0].code]).toEqual([
      "ended",
      false,
      "limit",
    ]);
    const saved = await tape();
    expect([saved.info.headTick, await saved.stateAt(70)]).toEqual([70, { n: 70.5, big: [] }]);
    expect((await verifyTape(await store.open(tapeId))).ok).toBe(true);
  });
});
