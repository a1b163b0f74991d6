import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { describe, expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { has } from "../../support/version.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();
const Log = schema({ lines: t.array("string") }, "Log");

class Timed extends Room {
  state = new Log();
  plugins = withDoOver();
  handle: any;

  onCreate() {
    this.setSimulationInterval(() => undefined, 50);
  }

  note(text: string) {
    this.state.lines.push(`${text}@${this.clock.elapsedTime}`);
  }
}

const redo = async ({ doover }: any, tick: number) => {
  await doover.seek(tick);
  pass(7000);
  await doover.commit();
  await doover.resume();
};

describe("this.clock", () => {
  test("T2 S6: a timer is pending again with the time it had left, and a later one never fires", async () => {
    const game = await create(Timed);
    const { room } = game;
    room.clock.setTimeout(() => room.note("fired"), 1000);
    const cleared = room.clock.setTimeout(() => room.note("cleared"), 1200);
    room.clock.setInterval(() => room.note("every"), 700);
    pass(600);
    cleared.clear();
    room.clock.setTimeout(() => room.note("later"), 100);
    pass(900);
    expect([...room.state.lines]).toEqual(["later@700", "every@700", "fired@1000", "every@1400"]);
    await redo(game, 10);
    pass(1000);
    expect([...room.state.lines]).toEqual([
      "every@700",
      "fired@1000",
      "cleared@1200",
      "every@1400",
    ]);
  });

  test("a handle in a room field still clears its timer, also after clock.clear()", async () => {
    const game = await create(Timed);
    const { room } = game;
    room.handle = room.clock.setTimeout(() => room.note("first"), 1000);
    room.clock.setTimeout(() => room.note("other"), 1000);
    pass(500);
    room.clock.clear();
    room.handle = room.clock.setTimeout(() => room.note("second"), 100);
    pass(500);
    await redo(game, 5);
    room.handle.clear();
    pass(2000);
    expect([...room.state.lines]).toEqual(["other@1000"]);
  });

  test("T2: an await that has already gone on is reported", async () => {
    const game = await create(Timed);
    const waiting = game.room.clock.duration(500);
    pass(1000);
    await waiting;
    await redo(game, 15);
    expect(game.errors).toEqual([]);
    await redo(game, 5);
    expect(game.errors).toMatchObject([
      { code: "not_rewound", message: expect.stringContaining("`await`") },
    ]);
  });

  test("a loop that the game has since stopped runs again after a commit", async () => {
    const game = await create(Timed);
    pass(500);
    game.room.setSimulationInterval(undefined);
    await redo(game, 5);
    pass(500);
    expect(game.doover.status().headTick).toBe(15);
  });

  test.runIf(has.messageLimit)(
    "maxMessagesPerSecond does not count a long pause as one second",
    async () => {
      const game = await create(
        class extends Timed {
          maxMessagesPerSecond = 5;
        },
      );
      const player = await game.join();
      await player.remote.run("pause");
      const inbox = performance.now.bind(performance);
      for (let second = 1; second <= 8; second++) {
        performance.now = () => inbox() + second * 1000;
        for (let i = 0; i < 3; i++) await player.ping();
      }
      delete (performance as any).now;
      expect(game.room.clients.length).toBe(1);
    },
  );
});

describe("T3: captureGlobals", () => {
  class Global extends Timed {
    plugins = withDoOver({ captureGlobals: true, seed: 5 });
    began = 0;
    messages = {
      start: async () => {
        this.began = Date.now();
        await Promise.resolve();
        const since = performance.now();
        this.handle = setInterval(
          () =>
            this.note(
              `${new Date().getTime() - this.began} ${Math.round(performance.now() - since)} ${Math.random()}`,
            ),
          400,
        );
        setTimeout(() => this.note("once"), 900);
      },
      clear: () => clearInterval(this.handle),
      wall: () => this.plugins.doover.outside(() => Date.now()) - Date.now(),
    };
  }

  test("dates, random numbers and timers run again the same, and another room is not affected", async () => {
    const [game, other] = [await create(Global), await create(Global)];
    const [player, neighbour] = [await game.join(), await other.join()];
    await Promise.all([player.room.request("start"), neighbour.room.request("start")]);
    pass(1300);
    const first = [...game.room.state.lines];
    expect(first.map((line) => line.replace(/ 0\.\d+/, ""))).toEqual([
      "400 400@400",
      "800 800@800",
      "once@900",
      "1200 1200@1200",
    ]);
    expect([...other.room.state.lines]).toEqual(first);
    await redo(game, 10);
    pass(800);
    expect([...game.room.state.lines]).toEqual(first);
    expect(other.room.state.lines.length).toBe(23);
    expect([await player.room.request("wall"), await neighbour.room.request("wall")]).toEqual([
      7800, 0,
    ]);
    expect(Math.abs(player.remote.now() - game.doover.now())).toBeLessThan(5000);
    await player.room.request("clear");
    pass(2000);
    expect(game.room.state.lines.length).toBe(4);
    expect(Date.now() - other.doover.now()).toBe(0);
  });

  test("a seat's time-out stays on the wall clock in a pause", async () => {
    const game = await create(
      class extends Global {
        autoDispose = false;
        onDrop(client: any) {
          this.allowReconnection(client, 0.05);
        }
        onLeave() {
          this.note("left");
        }
      },
    );
    const player = await game.join();
    await game.doover.pause();
    await game.drop(player);
    await until(() => game.room.state.lines.length === 1);
    expect(game.doover.frozen).toBe(true);
  });

  test("the process gets its own globals back", async () => {
    const before = [Math.random, setTimeout, Date];
    const game = await create(Global);
    expect(Math.random).not.toBe(before[0]);
    await game.room.disconnect();
    expect([Math.random, setTimeout, Date]).toEqual(before);
  });
});

test("T4: with no step loop, step -1 undoes one move, and cancel keeps the turn timer's time", async () => {
  const game = await create(
    class extends Timed {
      messages = {
        move: (_client: unknown, text: string) => {
          this.note(text);
          this.handle?.clear();
          this.handle = this.clock.setTimeout(() => this.note("slow"), 5000);
        },
        look: () => undefined,
        think: async () => {
          await new Promise((resolve) => setImmediate(resolve));
          this.note("thought");
        },
      };
      onCreate() {}
    },
  );
  const { room, remote } = await game.join();
  const lines = () => [...game.room.state.lines];
  await room.request("move", "e4");
  pass(1000);
  await room.request("look");
  await room.request("move", "e5");
  await room.request("think");
  pass(3000);
  await room.request("look");
  expect(await remote.run("step -1")).toMatchObject({ headTick: 4, tick: 3 });
  await remote.run("step -1");
  await game.agree();
  expect(lines()).toEqual(["e4@0"]);
  pass(60_000);
  await remote.run("cancel");
  await remote.run("resume");
  pass(2000);
  expect(lines()).toEqual(["e4@0", "e5@1000", "thought@1000", "slow@6000"]);
  expect((await remote.run("step -1")).tick).toBe(4);
});
