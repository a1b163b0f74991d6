import { Room } from "@colyseus/core";
import { StateView, schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";

const create = useLiveRooms();

class Deck {
  cards = [1, 2, 3, 4, 5, 6, 7, 8, 9];
  jokers = 2;
  draw() {
    return this.cards.pop()!;
  }
}
class Curse {
  constructor(
    public target: object,
    public turns: number,
  ) {}
}

function game(
  store: MemoryTapeStore,
  { fields = { score: t.int32().default(0) } as object, options = {} } = {},
) {
  const Player = schema({ name: t.string(), hand: t.string().view(), ...fields }, "Player");
  const State = schema(
    { steps: t.int32().default(0), bells: t.int32().default(0), players: t.map(Player) },
    "State",
  );
  return class extends Room {
    state: any = new State();
    autoDispose = false;
    plugins = withDoOver({
      store,
      identify: (client: any) => client.userData.name,
      canRead: (client: any, tape: any) => tape.players.includes(client.userData.name),
      classes: [Curse],
      ...options,
    });
    deck = new Deck();
    turnOrder: string[] = [];
    curses = new Map<string, Curse>();
    left: string[] = [];

    onCreate() {
      this.setFixedTimestep(() => this.state.steps++, 20);
      this.clock.setInterval(() => this.state.bells++, 400);
    }

    onJoin(client: any, { name }: any) {
      client.userData = { name, accessToken: `token-${name}` };
      this.state.players.set(client.sessionId, new Player({ name, hand: `hand-of-${name}` }));
      (client.view = new StateView()).add(this.state.players.get(client.sessionId));
      this.turnOrder.push(client.sessionId);
    }

    onLeave(client: any) {
      this.left.push(client.userData.name);
      this.state.players.delete(client.sessionId);
      this.turnOrder = this.turnOrder.filter((id) => id !== client.sessionId);
    }

    award(sessionId: string) {
      this.state.players.get(sessionId).score += this.deck.draw();
    }
  };
}

/** Two players, a curse, and an award that is due at 1.5 s. The tape ends at 2 s. */
async function recorded(during = (_room: any) => undefined as unknown) {
  const store = new MemoryTapeStore();
  const first = await create(game(store), {}, "cards");
  const [ann] = [await first.join({ name: "ann" }), await first.join({ name: "bo" })];
  const { room, doover } = first;
  pass(500);
  room.award(ann.id);
  room.curses.set(ann.id, new Curse(room.state.players.get(ann.id), 2));
  doover.after(1000, "award", ann.id);
  during(room);
  pass(1500);
  const { tapeId } = await doover.stop();
  await doover.save("final");
  return { store, tapeId, first, ann };
}

async function reviewing({ store }: { store: MemoryTapeStore }, settings = {}) {
  const second = await create(game(store, settings), {}, "cards");
  const ann = await second.join({ name: "ann" });
  pass(100);
  await ann.remote.run("pause");
  return { ...second, ann };
}

test("C8 S16: a tape plays in the game's own room, and cancel gives the room its own world back", async () => {
  const tape = await recorded();
  const { room, ann, agree, errors } = await reviewing(tape);
  const own = {
    player: room.state.players.get(ann.id),
    deck: room.deck,
    cards: room.deck.cards,
    json: room.state.toJSON(),
  };
  expect(await ann.remote.run("load FINAL")).toMatchObject({
    state: "reviewing",
    tick: 0,
    headTick: 40,
    tapeId: tape.tapeId,
  });
  await ann.remote.run("to 1");
  await agree();
  expect(Object.values(ann.room.state.toJSON().players)).toEqual([
    { name: "ann", hand: "hand-of-ann", score: 9 },
    { name: "bo", score: 0 },
  ]);
  expect(Buffer.concat(ann.frames).toString()).not.toContain("hand-of-bo");
  await expect(ann.remote.run("mark no")).rejects.toMatchObject({ code: "wrong_state" });
  expect(await ann.remote.run("cancel")).toMatchObject({ state: "paused", headTick: 2 });
  await agree();
  expect([room.state.toJSON(), room.deck.cards.length, room.curses.size, errors]).toEqual([
    own.json,
    9,
    0,
    [],
  ]);
  expect([
    room.state.players.get(ann.id) === own.player,
    room.deck === own.deck,
    room.deck.cards === own.cards,
  ]).toEqual([true, true, true]);
});

test("commit in a review starts a match from that tick, with seats, private state and timers", async () => {
  const tape = await recorded();
  const second = await reviewing(tape);
  const { room, ann } = second;
  const cy = await second.join({ name: "cy" });
  for (const text of [`load ${tape.tapeId}`, "to 1", "commit"]) await ann.remote.run(text);
  await second.agree();
  expect([room.turnOrder, room.left, room.deck.cards.length, room.clock.elapsedTime]).toEqual([
    [ann.id, cy.id],
    ["bo"],
    8,
    1000,
  ]);
  expect(room.curses.get(ann.id)).toBeInstanceOf(Curse);
  expect(room.curses.get(ann.id).target).toBe(room.state.players.get(ann.id));
  expect(room.clients.get(ann.id).userData).toEqual({ name: "ann", accessToken: "token-ann" });
  const { tapeId } = await ann.remote.run("resume");
  pass(1000);
  await second.agree();
  expect(ann.room.state.toJSON()).toMatchObject({
    steps: 40,
    bells: 5,
    players: { [ann.id]: { score: 17, hand: "hand-of-ann" } },
  });
  await ann.remote.run("back 0.75");
  expect(room.state.players.get(ann.id).score).toBe(9);
  await ann.remote.run("save");
  expect((await openTape(await tape.store.open(tapeId!))).info.parent).toEqual({
    id: tape.tapeId,
    tick: 20,
  });
  expect((await tape.store.list()).filter((each) => each.complete).length).toBe(2);
});

test("what cannot be rebuilt is reported by path, and nothing is changed", async () => {
  const tape = await recorded((room) => room.clock.setTimeout(() => room.state.bells--, 1000));
  const { ann, doover } = await reviewing(tape, { options: { classes: [] } });
  for (const text of [`load ${tape.tapeId}`, "to 1"]) await ann.remote.run(text);
  const refusal = await ann.remote.run("commit").catch((error) => error);
  expect(refusal.code).toBe("cannot_rebuild");
  expect(refusal.message).toMatch(/curses\..*class Curse.*room\.timers\[1\]\.handler/);
  expect(doover.status().state).toBe("reviewing");
  await ann.remote.run("to 0.25");
  expect((await ann.remote.run("commit")).state).toBe("paused");
});

test("a tape loads where fields were added or removed, and is refused where one changed its type", async () => {
  const tape = await recorded();
  const grown = await reviewing(tape, { fields: { level: t.int8().default(4) } });
  for (const text of [`load ${tape.tapeId}`, "to 1"]) await grown.ann.remote.run(text);
  await grown.agree();
  expect(Object.values(grown.room.state.toJSON().players)).toEqual([
    { name: "ann", hand: "hand-of-ann", level: 4 },
    { name: "bo", hand: "hand-of-bo", level: 4 },
  ]);
  const changed = await reviewing(tape, { fields: { score: t.string() } });
  await expect(changed.ann.remote.run(`load ${tape.tapeId}`)).rejects.toMatchObject({
    code: "wrong_tape",
    message: expect.stringContaining("Player.score was int32 and is now string"),
  });
  expect(changed.doover.status().state).toBe("paused");
});

test("in a loaded tape, an instance has just the fields that it had at the shown tick", async () => {
  const tape = await recorded((room) => {
    const [curse] = room.curses.values();
    pass(500);
    curse.lifted = true;
    delete curse.turns;
    delete room.deck.jokers;
  });
  const { room, ann } = await reviewing(tape);
  await ann.remote.run(`load ${tape.tapeId}`);
  const fieldsAt = async (seconds: number) => {
    await ann.remote.run(`to ${seconds}`);
    return [...room.curses.values(), room.deck].map(Object.keys);
  };
  for (let round = 0; round < 2; round++) {
    expect(await fieldsAt(0.75)).toEqual([
      ["target", "turns"],
      ["cards", "jokers"],
    ]);
    expect(await fieldsAt(1.5)).toEqual([["target", "lifted"], ["cards"]]);
  }
  await ann.remote.run("cancel");
  expect(room.deck.jokers).toBe(2);
});

test("by default a client lists and loads only the tapes that its room recorded", async () => {
  const tape = await recorded();
  const { ann, doover } = await reviewing(tape, { options: { canRead: undefined } });
  await doover.save();
  expect((await ann.remote.run("list")).map(({ id }) => id)).toEqual([doover.status().tapeId]);
  expect((await doover.list()).length).toBe(2);
  for (const [id, code] of [
    [tape.tapeId, "unauthorized"],
    ["final", "no_tape"],
    ["../../etc/passwd", "no_tape"],
  ]) {
    await expect(ann.remote.run(`load ${id}`)).rejects.toMatchObject({ code });
  }
});

test("from idle, a review ends in idle with the room running", async () => {
  const { first, ann, tapeId } = await recorded();
  pass(500);
  await ann.remote.run(`load ${tapeId}`);
  await ann.remote.run("seek 7");
  pass(500);
  await first.agree();
  expect(ann.room.state.steps).toBe(7);
  expect((await ann.remote.run("cancel")).state).toBe("idle");
  pass(500);
  expect([first.room.state.steps, first.room.clock.elapsedTime]).toEqual([60, 3000]);
});
