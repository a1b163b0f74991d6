import { MemoryTapeStore } from "doover";
import { describe, expect, test } from "vitest";
import { pass } from "../../support/live.js";
import { create, game, goOn, handOver, loaded, warned } from "./going-on.js";

const nothing = () => undefined;
const LOG = Symbol("log");

test.each([
  ["a string", "log"],
  ["a symbol", LOG],
  ["a registered symbol", Symbol.for("log")],
])("a closure's array under %s is the one that the match goes on with", async (_, key) => {
  const setUp = (room: any) => {
    const log: number[] = [];
    room.book = { [key]: log };
    room.write = (n: number) => log.push(n);
  };
  const match = await loaded(setUp, (room) => room.write(1));
  expect(warned(match)).toEqual([]);
  await goOn(match);
  match.room.write(2);
  expect(match.room.book[key]).toEqual([1, 2]);
});

test("a closure's object is the room's own although each room fills it differently", async () => {
  let rooms = 0;
  const setUp = (room: any) => {
    const deck = [1, 2, 3].map((card) => card + 10 * rooms);
    rooms++;
    Object.assign(room, { deck, draw: () => deck.pop() });
  };
  const match = await loaded(setUp, (room) => room.draw());
  expect(warned(match)).toEqual([]);
  await goOn(match);
  expect([match.room.draw(), match.room.deck]).toEqual([2, [1]]);
});

test("so is an object that holds a closure over itself, though no match has changed it yet", async () => {
  let bots = 0;
  const setUp = (room: any) => {
    const bot = { id: ++bots, hp: 5, hurt: () => bot.hp-- };
    room.bot = bot;
  };
  const match = await loaded(setUp, nothing);
  await goOn(match);
  match.room.bot.hurt();
  expect(match.room.bot).toMatchObject({ id: 1, hp: 4 });
});

test.each([
  ["of the room's clock", (room: any) => room.clock.setTimeout(() => room.state.n--, 50), "clear"],
  ["from setTimeout", (room: any) => room.doover.after(50, () => room.state.n--), "clear"],
])("the handle of a timer %s that has fired does not stop a match", async (_, start, clear) => {
  const play = (room: any) => ((room.doover ??= room.plugins.doover), (room.turn = start(room)));
  const match = await loaded(nothing, play, { options: { exclude: ["doover"] } });
  expect(warned(match)).toEqual([]);
  await goOn(match);
  match.room.turn[clear]();
  pass(100);
  expect(match.errors).toEqual([]);
});

test("while that timer is pending it is refused, and the status says so first", async () => {
  const play = (room: any) => (room.turn = room.clock.setTimeout(() => room.state.n--, 5000));
  const match = await loaded(nothing, play);
  expect(warned(match)).toEqual(["cannot_rebuild turn.handler"]);
  await expect(match.doover.commit()).rejects.toThrow("turn.handler (function)");
});

describe("closures that `onJoin` made", () => {
  function pilots(store = new MemoryTapeStore()) {
    const setUp = (room: any) => Object.assign(room, { pilots: new Map(), queue: [] });
    const identify = (client: any) => client.userData.name;
    let joins = 0;
    class Pilots extends game(setUp, store, { identify }) {
      declare pilots: Map<string, any>;
      declare queue: any[];
      onJoin(client: any, { name }: any) {
        client.userData = { name };
        const pilot: any = { name, since: ++joins, hp: 9, hurt: () => pilot.hp-- };
        const ticket = { waited: 0 };
        this.pilots.set(client.sessionId, pilot);
        this.queue.push(ticket);
        pilot.timer = this.clock.setInterval(() => (ticket.waited += name.length), 100);
      }
      onLeave(client: any) {
        this.pilots.get(client.sessionId).timer.clear();
        this.pilots.delete(client.sessionId);
      }
    }
    return async (...names: string[]) => {
      const match = await create(Pilots, {}, "pilots");
      for (const name of names) await match.join({ name });
      return match;
    };
  }
  const named = ({ room }: any, name: string) =>
    [...room.pilots.values()].find((pilot) => pilot.name === name);

  test("are those of the same player's join here, through one failover and another", async () => {
    const open = pilots();
    let match = await open("ann", "bo");
    for (const names of [
      ["bo", "ann"],
      ["ann", "bo"],
    ]) {
      named(match, "ann").hurt();
      pass(200);
      match = await handOver(match, () => open(...names));
      expect(warned(match)).toEqual([]);
      await goOn(match);
    }
    named(match, "ann").hurt();
    pass(200);
    expect([named(match, "ann").hp, named(match, "bo").hp]).toEqual([6, 9]);
    expect([match.room.queue, match.errors]).toEqual([[{ waited: 18 }, { waited: 12 }], []]);
  });

  test("do nothing for a player who is not here, which is said before the commit", async () => {
    const open = pilots();
    const first = await open("ann", "bo");
    pass(200);
    const match = await handOver(first, () => open("bo"));
    expect(warned(match)).toEqual(["inert pilots.*.hurt", "inert pilots.*.timer.handler"]);
    await goOn(match);
    pass(200);
    expect([match.room.queue, match.errors]).toEqual([[{ waited: 6 }, { waited: 8 }], []]);
  });
});

test("a world that does not come out as the tape has it is refused, and cancel gives the room back", async () => {
  const setUp = (room: any) => {
    room.bank = { gold: 0 };
    room.plugins.doover.slice("tax", {
      capture: () => room.state.n,
      restore: (n: number) => void (n > 2 && (room.bank.gold -= 1)),
    });
  };
  const { room, doover } = await loaded(setUp, (room) => (room.bank.gold = 50));
  await expect(doover.commit()).rejects.toMatchObject({
    code: "cannot_rebuild",
    message: expect.stringContaining("differs from the tape at: bank."),
  });
  expect((await doover.cancel()).state).toBe("paused");
  expect([room.bank, room.state.n]).toEqual([{ gold: 0 }, 2]);
});
