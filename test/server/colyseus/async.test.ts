import { Room, matchMaker } from "@colyseus/core";
import { StateView, schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { describe, expect, test, vi } from "vitest";
import { inflatedText } from "../../support/inflate.js";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();

const Player = schema(
  {
    online: t.boolean().default(true),
    coins: t.int32().default(10),
    swords: t.int32().default(0),
    card: t.string().view(),
  },
  "Player",
);
const State = schema(
  { steps: t.int32().default(0), hostId: t.string().default(""), players: t.map(Player) },
  "State",
);

class Game extends Room {
  state: any = new State();
  autoDispose = false;
  plugins = withDoOver({ allowWhileFrozen: ["chat", "?"] });

  onCreate(): any {
    this.setSimulationInterval(() => this.state.steps++, 50);
  }

  onJoin(client: any, _options?: any): any {
    this.state.players.set(client.sessionId, new Player({ card: "ace" }));
    (client.view = new StateView()).add(this.state.players.get(client.sessionId));
    client.userData = { level: 1 };
  }

  onLeave(client: any): any {
    this.state.players.delete(client.sessionId);
  }
}

class Holding extends Game {
  onDrop(client: any) {
    this.allowReconnection(client, 60);
  }
}

class Captured extends Game {
  plugins = withDoOver({ captureGlobals: true });
}

const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/** Something that game code awaits, and that the test lets go on. */
function gate() {
  const waiting: (() => void)[] = [];
  return {
    wait: () => new Promise<void>((resolve) => waiting.push(resolve)),
    reached: () => until(() => waiting.length > 0),
    open: () => waiting.shift()!(),
  };
}

async function redo({ doover }: any, tick: number) {
  await doover.seek(tick);
  await doover.commit();
  await doover.resume();
}

describe("async game code", () => {
  test.each([
    ["cancel", { coins: 0, swords: 1 }],
    ["commit", { coins: 10, swords: 0 }],
  ])(
    "a handler in flight finishes at the head, and %s takes both its halves or neither",
    async (end, expected) => {
      const database = gate();
      const game = await create(
        class extends Game {
          messages = {
            buy: async (client: any) => {
              const player = this.state.players.get(client.sessionId);
              player.coins -= 10;
              await database.wait();
              player.swords++;
            },
          };
        },
      );
      const { room, id } = await game.join();
      pass(200);
      room.send("buy");
      await database.reached();
      const done = [game.doover.seek(2), game.doover.run(end)];
      expect(game.doover.status().loading).toBe(true);
      database.open();
      await Promise.all(done);
      expect([game.room.state.players.get(id).toJSON(), game.errors]).toMatchObject([expected, []]);
    },
  );

  test("a handler or a hook may await the command that it gives", async () => {
    const game = await create(
      class extends Game {
        messages = {
          chat: async (_client: unknown, text: string) =>
            (await this.plugins.doover.run(text)).state,
        };
        async onJoin(client: any) {
          super.onJoin(client);
          await this.plugins.doover.mark("joined");
        }
        async onLeave(client: any) {
          super.onLeave(client);
          if (this.plugins.doover.status().state === "scrubbing")
            await this.plugins.doover.cancel();
        }
      },
    );
    pass(200);
    const [ann, bo] = [await game.join(), await game.join()];
    pass(200);
    expect([
      await ann.room.request("chat", "step -1"),
      await ann.room.request("chat", "seek 1"),
    ]).toEqual(["scrubbing", "scrubbing"]);
    await game.doover.commit();
    await game.doover.seek(0);
    await game.leave(bo);
    await until(() => game.doover.status().state === "paused");
    expect([[...game.room.state.players.keys()], game.errors]).toEqual([[ann.id], []]);
  });

  test("a commit to the middle of an async onJoin still seats the player", async () => {
    const database = gate();
    const game = await create(
      class extends Game {
        async onJoin(client: any) {
          if (!this.plugins.doover.replaying) await database.wait();
          super.onJoin(client);
        }
      },
    );
    const joining = game.join();
    await database.reached();
    pass(200);
    database.open();
    const { id } = await joining;
    pass(100);
    await redo(game, 2);
    expect([...game.room.state.players.keys()]).toEqual([id]);
  });

  test("a marker that a hook sets in a scrub labels the head", async () => {
    const game = await create(
      class extends Game {
        onLeave(client: any) {
          super.onLeave(client);
          void this.plugins.doover.mark("left");
        }
      },
    );
    const player = await game.join();
    pass(500);
    await game.doover.seek(2);
    await game.leave(player);
    expect(game.doover.status()).toMatchObject({ tick: 2, markers: [{ label: "left", tick: 11 }] });
  });

  test("hooks that sleep let a player into a paused room, and let it close", async () => {
    let name: unknown;
    const game = await create(
      class extends Captured {
        async onJoin(client: any) {
          await sleep(1);
          super.onJoin(client);
        }
        async onLeave() {
          await this.clock.duration(1);
        }
        async onDispose() {
          await sleep(1);
          this.plugins.doover.on("tapeSaved", (saved) => (name = saved.name));
          await this.plugins.doover.save("final");
        }
      },
    );
    await game.doover.pause();
    await game.join();
    await game.room.disconnect();
    expect(name).toBe("final");
  });
});

describe("T3: captured timers", () => {
  test("they fire after the game has stopped its loop", async () => {
    const game = await create(
      class extends Captured {
        messages = {
          over: () => (
            this.setSimulationInterval(undefined),
            void setTimeout(() => (this.state.hostId = "over"), 5)
          ),
        };
      },
    );
    await (await game.join()).room.request("over");
    pass(5);
    await until(() => game.room.state.hostId === "over");
    expect(game.doover.status().headTimeMs).toBe(5);
  });

  test("they are not lent to a room that this one creates or publishes to", async () => {
    const fired: string[] = [];
    const made: any[] = [];
    await create(
      class extends Room {
        async onCreate({ asked }: any) {
          if (!asked)
            return this.presence.subscribe("news", () =>
              setTimeout(() => fired.push("published"), 1),
            );
          made.push(this);
          setTimeout(() => fired.push("created"), 1);
        }
      },
      {},
      "neighbour",
    );
    const game = await create(
      class extends Captured {
        messages = {
          go: async () =>
            void (
              this.presence.publish("news", 1),
              await matchMaker.createRoom("neighbour", { asked: true })
            ),
        };
      },
    );
    await (await game.join()).room.request("go");
    await until(() => fired.length === 2);
    expect(fired.sort()).toEqual(["created", "published"]);
    await made[0].disconnect();
  });
});

describe("C5: reconnection", () => {
  test("in a scrub, it leaves the player the head's view and user data", async () => {
    const game = await create(Holding);
    pass(100);
    const player = await game.join();
    pass(100);
    game.room.clients.get(player.id).userData = { level: 2 };
    await game.drop(player);
    for (const tick of [1, 4]) await game.doover.seek(tick);
    const back = await game.reconnect(player);
    await game.doover.seek(1);
    await game.doover.cancel();
    await game.agree();
    expect([
      game.room.clients.get(player.id).userData,
      back.room.state.players.get(player.id).card,
    ]).toEqual([{ level: 2 }, "ace"]);
  });

  test("a commit to before it leaves no dead client in the world", async () => {
    const game = await create(
      class extends Holding {
        byId = new Map();
        onJoin(client: any) {
          this.byId.set(client.sessionId, client);
        }
        onReconnect(client: any) {
          this.onJoin(client);
        }
      },
    );
    const player = await game.join();
    pass(100);
    await game.drop(player);
    await game.reconnect(player);
    await redo(game, 1);
    expect(game.room.byId.get(player.id) === game.room.clients.get(player.id)).toBe(true);
  });

  class Manual extends Game {
    async onLeave(client: any) {
      const player = this.state.players.get(client.sessionId);
      player.online = false;
      const reconnection = this.allowReconnection(client, "manual");
      const giveUp = this.clock.setTimeout(() => reconnection.reject(), 1000);
      try {
        await reconnection;
        giveUp.clear();
        player.online = true;
      } catch {
        super.onLeave(client);
      }
    }
  }

  test("a repeated hook can give up on a held seat", async () => {
    const game = await create(Manual);
    const player = await game.join();
    pass(100);
    await game.drop(player);
    await redo(game, 1);
    pass(1000);
    await until(() => game.room.state.players.size === 0);
    expect(game.room.hasReservedSeat(player.id)).toBe(false);
  });

  test("a held player who joined after the target is online once they are back", async () => {
    const game = await create(Manual);
    pass(100);
    const player = await game.join();
    await game.drop(player);
    await redo(game, 1);
    await game.reconnect(player);
    expect(game.room.state.players.get(player.id).online).toBe(true);
  });

  test("a drop hook that was repeated in a discarded take does not go on", async () => {
    const wentOn: number[] = [];
    let calls = 0;
    const game = await create(
      class extends Game {
        async onLeave(client: any) {
          const call = ++calls;
          await this.allowReconnection(client, "manual").then(
            () => wentOn.push(call),
            () => undefined,
          );
        }
      },
    );
    pass(100);
    const player = await game.join();
    await game.drop(player);
    for (let take = 0; take < 3; take++) await redo(game, 1);
    await game.reconnect(player);
    expect(wentOn).toEqual([1, 4]);
  });
});

test("C6 S3: an authorize that reads the world is answered as of the head", async () => {
  const game = await create(
    class extends Game {
      plugins = withDoOver({ authorize: (client: any) => client.sessionId === this.state.hostId });
    },
  );
  const [former, host] = [await game.join(), await game.join()];
  for (const { id } of [former, host]) {
    game.room.state.hostId = id;
    pass(200);
  }
  await host.remote.run("seek 2");
  await expect(former.remote.run("commit")).rejects.toMatchObject({ code: "unauthorized" });
  await game.agree();
  expect([
    host.remote.can("cancel"),
    former.remote.can("cancel"),
    former.room.state.hostId,
  ]).toEqual([true, false, former.id]);
  expect((await host.remote.run("cancel")).state).toBe("paused");
});

test("a game's own field called inputs is rewound", async () => {
  const { room, doover } = await create(
    class extends Game {
      inputs: any = new Map();
    },
  );
  pass(100);
  room.inputs.set("ann", 1);
  await doover.seek(1);
  expect(room.inputs.size).toBe(0);
});

describe("P5: client.auth", () => {
  const club = (store: MemoryTapeStore) =>
    class extends Game {
      plugins = withDoOver({ store, identify: (client: any) => client.auth.user.name });
      everyone: unknown[] = [];
      onAuth(_client: unknown, { name }: any) {
        return { user: { name, token: "signed-and-sealed" } };
      }
      onJoin(client: any) {
        super.onJoin(client);
        this.state.players.get(client.sessionId).user = client.auth.user;
        this.everyone.push(client.auth);
      }
    };

  test("no part of it is on this tape or the next, and a match can still go on from one", async () => {
    const store = new MemoryTapeStore();
    const first = await create(club(store), {}, "club");
    const [, bo] = [await first.join({ name: "ann" }), await first.join({ name: "bo" })];
    pass(100);
    await first.leave(bo);
    const ids: string[] = [];
    for (const text of ["stop", "save", "arm", "save"])
      ids.push((await first.doover.run(text)).tapeId);
    for (const id of [ids[0], ids[3]])
      expect(await inflatedText(await store.open(id))).not.toContain("signed-and-sealed");

    const second = await create(club(store), {}, "club");
    const ann = await second.join({ name: "ann" });
    for (const text of ["pause", `load ${ids[0]}`, "seek 1", "commit"])
      await second.doover.run(text);
    expect([...second.room.state.players.values()].map((player: any) => player.user)).toEqual([
      second.room.clients.get(ann.id).auth.user,
    ]);
  });
});

test("someone whom an async onJoin refuses is not a player of the tape", async () => {
  const store = new MemoryTapeStore();
  const game = await create(
    class extends Game {
      plugins = withDoOver({ store });
      async onJoin() {
        throw new Error("not invited");
      }
    },
  );
  await expect(game.join()).rejects.toThrow("not invited");
  vi.mocked(console.error).mockClear(); // Colyseus prints the refusal.
  await game.doover.save();
  expect(await store.list()).toMatchObject([{ players: [] }]);
});
