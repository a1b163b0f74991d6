import { Room } from "@colyseus/core";
import { Callbacks, StateView, schema, t } from "@colyseus/schema";
import { describe, expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();

const Card = schema({ face: t.string() }, "Card");
const Seat = schema(
  {
    name: t.string(),
    online: t.boolean(),
    lives: t.int8(),
    hand: t.array(Card).view(),
    note: t.string().view(2),
  },
  "Seat",
);
const Table = schema(
  { steps: t.int32().default(0), phase: t.string().default("play"), seats: t.map(Seat) },
  "Table",
);

class Game extends Room {
  state = new Table();
  autoDispose = false;
  plugins = withDoOver({ exclude: ["calls"] });
  calls: string[] = [];

  onCreate() {
    this.setSimulationInterval(() => this.state.steps++, 50);
  }

  called(hook: string, client: any) {
    this.calls.push(
      `${hook} ${client.userData.name}${this.plugins.doover.replaying ? " again" : ""} at ${this.state.steps}`,
    );
  }

  onJoin(client: any, { name }: any): any {
    client.userData = { name, coins: 0 };
    const seat = new Seat({ name, online: true, lives: 3, note: `note-of-${name}` });
    seat.hand.push(new Card({ face: `card-of-${name}` }));
    this.state.seats.set(client.sessionId, seat);
    client.view = new StateView();
    client.view.add(seat);
    this.called("join", client);
  }

  onLeave(client: any, _code?: number): any {
    this.called("leave", client);
    this.state.seats.delete(client.sessionId);
  }
}

class Holding extends Game {
  onDrop(client: any) {
    this.called("drop", client);
    this.state.seats.get(client.sessionId)!.online = false;
    this.allowReconnection(client, 60);
  }

  onReconnect(client: any) {
    this.state.seats.get(client.sessionId)!.online = true;
  }
}

class Awaiting extends Game {
  async onLeave(client: any, code?: number) {
    this.state.seats.get(client.sessionId)!.online = false;
    try {
      if (code === 4000) throw new Error("left");
      await this.allowReconnection(client, 60);
      this.state.seats.get(client.sessionId)!.online = true;
    } catch {
      super.onLeave(client);
    }
  }
}

const names = (state: any) =>
  [...state.seats.values()]
    .map((seat: any) => seat.name + (seat.online ? "" : "?"))
    .sort()
    .join();
const heard = (player: any) => Buffer.concat(player.frames).toString("latin1");

describe("C5: connections are facts of the present", () => {
  test.each([false, true])(
    "a join and a leave in a scrub run at the head, which nobody sees (async: %s)",
    async (slow) => {
      const game = await create(
        class extends Game {
          async slowly(client: any, options: any) {
            await new Promise((resolve) => setImmediate(resolve));
            pass(100);
            super.onJoin(client, options);
          }
          onJoin(client: any, options: any) {
            return slow && options.name === "cy"
              ? this.slowly(client, options)
              : super.onJoin(client, options);
          }
        },
      );
      const [ann, bo] = [await game.join({ name: "ann" }), await game.join({ name: "bo" })];
      pass(1000);
      await ann.remote.run("seek 5");
      await game.settle();
      const seen: unknown[] = [];
      const callbacks = Callbacks.get(ann.room) as any;
      callbacks.listen("steps", (steps: number) => seen.push(steps), false);
      callbacks.onAdd("seats", () => seen.push("add"), false);
      callbacks.onRemove("seats", () => seen.push("remove"));
      const cy = await game.join({ name: "cy" });
      await game.leave(bo);
      await game.agree();
      expect([seen, names(cy.room.state), cy.room.state.steps]).toEqual([[], "ann,bo", 5]);
      expect(game.room.calls.slice(2)).toEqual(["join cy at 20", "leave bo at 20"]);
      await ann.remote.run("cancel");
      await game.agree();
      expect([
        names(cy.room.state),
        cy.room.state.seats.get(cy.id).hand[0].face,
        game.errors,
      ]).toEqual(["ann,cy", "card-of-cy", []]);
    },
  );

  test("after a commit the game is told who has come and gone since, with `replaying` set", async () => {
    const game = await create(Game);
    const [ann, bo] = [await game.join({ name: "ann" }), await game.join({ name: "bo" })];
    pass(500);
    game.room.clients.get(ann.id).userData.coins = 9;
    await game.leave(bo);
    const cy = await game.join({ name: "cy" });
    pass(500);
    await ann.remote.run("seek 5");
    await ann.remote.run("commit");
    await game.agree();
    expect(game.room.calls.slice(4)).toEqual(["leave bo again at 5", "join cy again at 5"]);
    expect([names(cy.room.state), cy.room.state.seats.get(cy.id).hand.length]).toEqual([
      "ann,cy",
      1,
    ]);
    expect([game.room.clients.get(ann.id).userData.coins, game.doover.replaying]).toEqual([
      0,
      false,
    ]);
  });

  describe.each([
    ["onDrop", Holding],
    ["an awaiting onLeave", Awaiting],
  ])("with %s", (_style, RoomClass) => {
    async function dropped() {
      const game = await create(RoomClass);
      const [ann, bo] = [await game.join({ name: "ann" }), await game.join({ name: "bo" })];
      pass(500);
      await game.drop(bo);
      pass(500);
      return { game, ann, bo };
    }

    test("a held seat stays held through a commit to before the drop", async () => {
      const { game, ann, bo } = await dropped();
      await ann.remote.run("seek 5");
      expect(names(game.room.state)).toBe("ann,bo");
      await ann.remote.run("commit");
      expect(names(game.room.state)).toBe("ann,bo?");
      await ann.remote.run("resume");
      const back = await game.reconnect(bo);
      await game.agree();
      expect([
        names(back.room.state),
        back.room.state.seats.get(bo.id).hand.length,
        game.errors,
      ]).toEqual(["ann,bo", 1, []]);
    });

    test.each(["cancel", "commit"])(
      "someone who reconnects during a scrub is back after %s",
      async (end) => {
        const { game, ann, bo } = await dropped();
        await ann.remote.run("seek 15");
        const back = await game.reconnect(bo);
        await until(() => !game.doover.status().loading);
        await game.agree();
        expect([names(back.room.state), back.room.state.steps, back.remote.status.state]).toEqual([
          "ann,bo?",
          15,
          "scrubbing",
        ]);
        await ann.remote.run(end);
        await game.agree();
        expect([names(back.room.state), game.errors]).toEqual(["ann,bo", []]);
      },
    );

    test("reconnecting during a scrub to before their join keeps a player's view and userData", async () => {
      const { game, ann, bo } = await dropped();
      await ann.remote.run("seek 0");
      const back = await game.reconnect(bo);
      await until(() => !game.doover.status().loading);
      await ann.remote.run("cancel");
      await game.agree();
      expect(game.room.clients.get(bo.id).userData).toEqual({ name: "bo", coins: 0 });
      expect(back.room.state.seats.get(bo.id).hand).toHaveLength(1);
    });

    test("the host stays host while their seat is held", async () => {
      const game = await create(RoomClass);
      const [ann, bo] = [await game.join({ name: "ann" }), await game.join({ name: "bo" })];
      await game.drop(ann);
      await expect(bo.remote.run("pause")).rejects.toMatchObject({ code: "unauthorized" });
      expect((await (await game.reconnect(ann)).remote.run("pause")).state).toBe("paused");
    });
  });
});

test("S17: views are rewound with their tags, and no scrub sends a byte that a player may not see", async () => {
  const game = await create(Game);
  const [ann, bo] = [await game.join({ name: "ann" }), await game.join({ name: "bo" })];
  const seat = game.room.state.seats.get(ann.id);
  pass(250);
  game.room.clients.get(ann.id).view.add(seat, 2);
  seat.hand.push(new Card({ face: "drawn-by-ann" }));
  game.room.clients.get(ann.id).view.add(seat.hand[1]);
  pass(250);
  seat.hand.splice(0, 2);
  pass(250);
  const cy = await game.join({ name: "cy" });
  const mine = async (text: string) => {
    await ann.remote.run(text);
    await game.agree();
    const { hand, note } = ann.room.state.seats.get(ann.id).toJSON();
    return [hand?.length ?? 0, note];
  };
  expect(await mine("seek 8")).toEqual([2, "note-of-ann"]);
  expect(await mine("seek 2")).toEqual([1, undefined]);
  await mine("seek 1");
  expect(await mine("cancel")).toEqual([0, "note-of-ann"]);
  await mine("seek 3");
  await mine("commit");
  await mine("resume");
  seat.note = "changed-by-ann";
  seat.hand[0].face = "turned-by-ann";
  pass(100);
  await game.agree();
  expect(heard(ann)).toContain("turned-by-ann");
  expect(heard(ann)).not.toMatch(/changed-by-ann|-of-bo/);
  for (const other of [bo, cy]) expect(heard(other)).not.toMatch(/-of-ann|-by-ann/);
});

test("S8: a rewind across a phase change and an elimination puts phase, clock and lives back", async () => {
  const game = await create(Game);
  const ann = await game.join({ name: "ann" });
  const { room } = game;
  room.clock.setTimeout(() => (room.state.phase = "sudden death"), 600);
  pass(500);
  room.state.seats.get(ann.id).lives = 0;
  room.clients.get(ann.id).userData = { name: "ann", spectating: true };
  pass(500);
  for (const text of ["seek 8", "commit", "resume"]) await ann.remote.run(text);
  await game.agree();
  expect([
    ann.room.state.phase,
    ann.room.state.seats.get(ann.id).lives,
    room.clock.elapsedTime,
  ]).toEqual(["play", 3, 400]);
  expect(room.clients.get(ann.id).userData).toEqual({ name: "ann", coins: 0 });
  pass(200);
  expect(room.state.phase).toBe("sudden death");
});
