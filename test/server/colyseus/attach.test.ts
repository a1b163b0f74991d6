import { Room, matchMaker } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore, loadConfig, recordings } from "doover";
import { DoOver, hostOnly } from "doover/colyseus";
import { verifyRewind } from "doover/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { defaultLogger } from "../../../server/control/reporter.js";
import { pass, useLiveRooms } from "../../support/live.js";
import { until } from "../../support/rooms.js";
import { has } from "../../support/version.js";

const create = useLiveRooms();
const State = schema({ x: t.int32().default(0), players: t.int8().default(0) }, "State");

function runner(options: object = {}) {
  return class extends Room {
    doover = DoOver.attach(this, {
      store: new MemoryTapeStore(),
      authorize: hostOnly(),
      resumeCountdownMs: 0,
      ...options,
    });
    state = new State();
    speed = 1;

    onCreate() {
      this.setSimulationInterval(() => (this.state.x += this.speed), 50);
      this.onMessage("speed", (_client: unknown, speed: number) => void (this.speed = speed));
    }

    // A field that comes after `doover`, and so is set after it.
    onJoin = (): any => void this.state.players++;
  };
}

describe("DoOver.attach", () => {
  test("gives a room a rewind, and is what `recordings` and `plugins` hold", async () => {
    const game = await create(runner());
    const ann = await game.join();
    pass(1000);
    for (const text of ["back 0.5", "commit", "resume"]) await ann.remote.run(text);
    pass(100);
    await game.agree();
    expect(ann.room.state.toJSON()).toEqual({ x: 12, players: 1 });
    expect(recordings.get(game.room.roomId)).toBe(game.room.doover);
    expect(game.room.plugins?.doover).toBe(has.newest ? game.room.doover : undefined);
  });

  test("works under verifyRewind", async () => {
    expect(await verifyRewind(runner(), { ticks: 40, rewinds: 3 })).toMatchObject({
      problems: [],
      rewinds: 3,
    });
  });

  test("says so when it is given no room, called twice, or called too late", async () => {
    expect(() => DoOver.attach({ authorize: hostOnly() } as any)).toThrow("needs a room");
    expect(() => DoOver.attach(new (runner())())).toThrow("already has a DoOver");
    const { room } = await create(class extends Room {});
    expect(() => DoOver.attach(room)).toThrow("too late");
  });

  test("refuses an older Colyseus, naming those that it supports", () => {
    let prototype = Room.prototype;
    while (!Object.hasOwn(prototype, "broadcastPatch"))
      prototype = Object.getPrototypeOf(prototype);
    const members = Object.getOwnPropertyDescriptors(prototype);
    onTestFinished(() => void Object.defineProperties(prototype, members));
    for (const name of ["__init", "onMessageBytes", "setFixedTimestep"]) delete prototype[name];
    expect(() => new (runner())()).toThrow(
      /older than 0.16.*supports Colyseus 0.16, 0.17 and 0.18/,
    );
  });

  test("refuses to arm where a private member of Colyseus is missing", async () => {
    const { room, doover } = await create(runner({ autoArm: false }));
    const { now } = room.clock;
    delete room.clock.now;
    const arming = doover.arm();
    room.clock.now = now;
    await expect(arming).rejects.toMatchObject({
      code: "unsupported",
      message: expect.stringMatching(/no Clock.now.*0.16, 0.17 and 0.18/),
    });
  });
});

test.runIf(has.joinErrorMessages).each([
  ["windowSecnds", () => new DoOver({ windowSecnds: 5 } as any)],
  ["missing.toml", () => loadConfig("missing.toml")],
])(
  "a bad option in a room's field is named in the log and to the client: %s",
  async (named, make) => {
    const logged = vi.spyOn(defaultLogger(), "error");
    const { sdk, server } = create.server();
    server.define(
      "typo",
      class extends Room {
        doover = make();
      },
    );
    await expect(sdk.joinOrCreate("typo")).rejects.toThrow(named);
    expect(logged).toHaveBeenCalledWith(
      { code: "bad_option", roomName: "typo" },
      expect.stringContaining(named),
    );
    await expect(matchMaker.createRoom("typo", {})).rejects.toMatchObject({ code: "bad_option" });
  },
);

test("`replaying` ends with a repeated onJoin, though a loop that it started goes on", async () => {
  const seen: boolean[] = [];
  const game = await create(
    class extends runner() {
      onJoin = () => {
        let left = 2;
        const later = () =>
          void (seen.push(this.doover.replaying), --left > 0 && setImmediate(later));
        if (this.doover.replaying) setImmediate(later);
      };
    },
  );
  pass(100);
  await game.join();
  for (const text of ["seek 1", "commit"]) await game.doover.run(text);
  await until(() => seen.length === 2);
  expect(seen).toEqual([false, false]);
});

test("two joins that overlap a scrub both get the state, though the transport reuses its buffer", async () => {
  const waiting: (() => void)[] = [];
  const game = await create(
    class extends runner() {
      onJoin = () => new Promise<void>((resolve) => waiting.push(resolve));
    },
  );
  const receive = game.room._onMessage;
  let frames = 0;
  game.room._onMessage = (client: unknown, frame: Uint8Array) => {
    const reused = Buffer.from(frame);
    receive(client, reused);
    reused.fill(0);
    frames++;
  };
  pass(500);
  await game.doover.seek(3);
  const joins = [game.join(), game.join()];
  await until(() => waiting.length === 2);
  waiting[0]();
  await until(() => frames > 0);
  waiting[1]();
  const players = await Promise.all(joins);
  await until(() => players.every((player) => player.room.state.x === 3));
});

describe("heldInputs", () => {
  async function running(options: object) {
    const game = await create(runner(options));
    const ann = await game.join();
    const hold = (speed: number) => (ann.room.send("speed", speed), game.settle());
    const distanceAfter = async (...texts: string[]) => {
      for (const text of texts) await ann.remote.run(text);
      const from = game.room.state.x;
      pass(500);
      return game.room.state.x - from;
    };
    await hold(3);
    pass(500);
    return { game, hold, distanceAfter };
  }

  test.each([
    [["speed"], 0],
    [[], 30],
  ])("with %j, one who lets go in a pause runs %i further", async (heldInputs, distance) => {
    const { game, hold, distanceAfter } = await running({ heldInputs });
    await game.doover.pause();
    await hold(0);
    expect(game.room.speed).toBe(3);
    expect(await distanceAfter("resume")).toBe(distance);
  });

  test("a commit to when a key was down does not press it again", async () => {
    const { hold, distanceAfter } = await running({ heldInputs: ["speed"] });
    await hold(0);
    pass(500);
    expect(await distanceAfter("seek 5", "commit", "resume")).toBe(0);
  });
});

test.each([true, false])("rewindListing: %s", async (rewindListing) => {
  const { room, doover } = await create(runner({ rewindListing }));
  const listed = async () => {
    const [{ locked, private: hidden, metadata }] = await matchMaker.query({ roomId: room.roomId });
    return { locked, hidden, metadata: { ...metadata } };
  };
  await room.setMetadata({ phase: "play" });
  pass(500);
  await Promise.all([
    room.lock(),
    room.setPrivate(true),
    room.setMetadata({ phase: "over", winner: "ann" }),
  ]);
  pass(500);
  const over = { locked: true, hidden: true, metadata: { phase: "over", winner: "ann" } };
  await doover.seek(5);
  expect(await listed()).toEqual(over);
  await doover.commit();
  const playing = { locked: false, hidden: false, metadata: { phase: "play" } };
  expect([await listed(), room.locked]).toEqual(rewindListing ? [playing, false] : [over, true]);
});
