import { TapePlayer, openTape } from "doover/tape";
import { describe, expect, test } from "vitest";
import { KillcamQueue } from "../../../server/history/killcam-queue.js";
import { makeKillcam, prepareKillcams } from "../../../shared/playback/killcam.js";
import { noteOf } from "../../../shared/playback/messages.js";
import { pack } from "../../../shared/tape/pack.js";
import type { TapePart } from "../../../shared/tape/entries.js";
import { bytesSource } from "../../../shared/tape/sources.js";
import { verifyTape } from "../../../shared/tape/verify.js";
import { valueAt } from "../../../shared/world/node.js";
import { toPlain } from "../../../shared/world/plain.js";
import { cardGame, list, map, roomRoot, schema } from "./cards.js";
import { inflated, race, record } from "./tapes.js";

const header = { kind: "room" } as const;

async function seenBy(root: object, player?: string, step?: (tick: number) => void, ticks = 0) {
  const tape = await openTape(await record({ ticks, root, step, header }));
  return openTape(await tape.copy(player ? { player } : { public: true }));
}

describe("public copies", () => {
  test("P5 everyone's copy holds the untagged synced fields, tick by tick, and the markers", async () => {
    const bytes = await (await openTape(await cardGame())).copy({ public: true });
    const copy = await openTape(bytes);
    const players = { ana: { chips: 10 }, bo: { chips: 10 } };
    for await (const { tick, state } of copy.frames({ world: true })) {
      const pile = tick >= 30 ? [{ face: "played-queen" }] : [];
      expect(state).toEqual({ state: { turn: tick, players, pile } });
    }
    expect(copy.info).toMatchObject({ public: true, headTick: 80, metadata: null, roomId: null });
    expect(copy.info).toMatchObject({ players: [], audit: [], errors: [] });
    expect(copy.info.markers).toEqual([{ label: "queen", tick: 30, timeMs: 1500 }]);
    expect([...(await copy.events()), ...(await copy.inputs())]).toEqual([]);
    expect((await verifyTape(bytesSource(bytes))).ok).toBe(true);
  });

  test("S17 a player's copy has their hand, and another's is in no byte", async () => {
    const full = await cardGame();
    const tape = await openTape(full);
    const bytes = await tape.copy({ player: "ana" });
    expect((await (await openTape(bytes)).stateAt<any>(40)).players).toEqual({
      ana: { chips: 10, hand: [{ face: "ANA-ace" }, { face: "ANA-ace-2" }] },
      bo: { chips: 10 },
    });
    expect(await inflated(full)).toContain("SECRET-bo");
    expect(await inflated(bytes)).toContain("ANA-ace");
    expect(await inflated(bytes)).not.toContain("SECRET");
    expect(await inflated(await tape.copy({ player: "bo" }))).not.toContain("ANA");
    expect(await inflated(await tape.copy({ player: "ana", toTick: 29 }))).not.toContain("queen");
    expect(await tape.copy({ player: "a stranger" })).toEqual(await tape.copy({ public: true }));
  });

  test("S17 matches that differ only in secrets give the same bytes", async () => {
    const [a, b] = [await cardGame(600), await cardGame(600, "another, much longer secret")];
    const copy = async (bytes: Uint8Array) => (await openTape(bytes)).copy({ player: "ana" });
    expect(await copy(a)).toEqual(await copy(b));
  });

  test("S17 ids do not follow a face-down card through a shuffle or a hidden hand", async () => {
    const Card = schema("Card", { back: 0, face: -1 });
    const Table = schema("Table", { row: 0, hand: -1 });
    const play = async (order: number[], drawn: number) => {
      const cards = ["A", "K", "Q"].map((face) => Card({ back: "red", face }));
      const state = Table({ row: list([...cards]), hand: list<object>([]) });
      const step = (tick: number) => {
        if (tick === 1) state.row.splice(0, 3, ...order.map((i) => cards[i]));
        if (tick === 2) state.hand.push(...state.row.splice(0));
        if (tick === 3) state.row.push(cards[drawn]);
      };
      const tape = await openTape(await record({ ticks: 4, root: roomRoot(state), step, header }));
      return tape.copy({ player: "ana" });
    };
    expect(await play([2, 0, 1], 2)).toEqual(await play([0, 1, 2], 0));
  });

  test("what stays in a list keeps its id, and a new object gets a new one", async () => {
    const Card = schema("Card", { face: 0 });
    const [a, b, c, d] = [..."abcd"].map((face) => Card({ face }));
    const state = schema("S", { best: 0, row: 0, byName: 0 })({
      best: undefined as object | undefined,
      row: list([a, b, c]),
      byName: map({ one: Card({ face: "one" }) }),
    });
    const step = (tick: number) => {
      if (tick === 1) state.row.shift();
      if (tick === 2) state.row.splice(1, 0, d);
      if (tick === 3) state.byName.set("one", Card({ face: "uno" }));
      if (tick === 4) state.best = c;
      if (tick === 5) state.row.pop();
    };
    const copy = await seenBy(roomRoot(state), undefined, step, 5);
    const idsAt = (tick: number) =>
      copy.read(tick, undefined, (world) =>
        Object.fromEntries(
          [...world].flatMap(([id, node]) =>
            node.type.name === "Card" ? [[node.values[0], id]] : [],
          ),
        ),
      );
    const [first, last] = [await idsAt(0), await idsAt(5)];
    expect(last).toEqual({
      b: first.b,
      c: first.c,
      d: (await idsAt(2)).d,
      uno: expect.any(Number),
    });
    for (const id of [last.d, last.uno]) expect(Object.values(first)).not.toContain(id);
  });

  test("S17 a shuffle shows in no id, not even of a card's parts", async () => {
    const [Card, Back] = [schema("Card", { back: 0, face: -1 }), schema("Back", { hue: 0 })];
    const play = async (order: number[]) => {
      const cards = [..."AKQ"].map((face) => Card({ back: Back({ hue: 1 }), face }));
      const state = schema("S", { row: 0, slots: 0 })({
        row: list([...cards]),
        slots: map({ x: Back({ hue: 2 }), y: Back({ hue: 2 }), z: Back({ hue: 2 }) }),
      });
      const step = () => {
        const held = [...state.slots.values()];
        state.row.splice(0, 3, ...order.map((i) => cards[i]));
        [..."xyz"].forEach((key, i) => state.slots.set(key, held[order[i]]));
      };
      const tape = await openTape(await record({ ticks: 2, root: roomRoot(state), step, header }));
      return tape.copy({ public: true });
    };
    for (const order of [
      [2, 0, 1],
      [0, 2, 1],
    ])
      expect(await play(order)).toEqual(await play([0, 1, 2]));
  });

  test("a player's copy says which session was theirs, and no other", async () => {
    const tape = await openTape(await cardGame(3));
    const roomOf = async (options: object) =>
      (await openTape(await tape.copy(options))).read(1, undefined, (world) =>
        toPlain(world, valueAt(world, ["room"])),
      );
    expect(await roomOf({ player: "bo" })).toEqual({
      seats: new Map([["s2", { identity: "bo" }]]),
    });
    expect(await roomOf({ public: true })).toBeUndefined();
  });

  test("a custom tag needs its bit, and the default tag needs the object to be seen", async () => {
    const Unit = schema("Unit", { open: 0, near: -1, team: 1, owner: 2, either: 6 });
    const unit = () => Unit({ open: 1, near: 2, team: 3, owner: 4, either: 5 });
    const state = schema("S", { a: 0, b: 0, c: 0 })({ a: unit(), b: unit(), c: unit() });
    const grants = new Map([
      [state.a, "1:1:2 11:1:1"],
      [state.b, "1:0:7"],
      [state.c, "11:1:7 1:3:0"],
    ]);
    expect(await (await seenBy(roomRoot(state, grants), "ana")).stateAt(0)).toEqual({
      a: { open: 1, near: 2, owner: 4, either: 5 },
      b: { open: 1 },
      c: { open: 1, near: 2 },
    });
  });

  test("filtered collections and streams show only the children that are seen", async () => {
    const Item = schema("Item", { n: 0 });
    const [a, b, c, d, shared] = [1, 2, 3, 4, 5].map((n) => Item({ n }));
    const State = schema("S", { fog: -1, dice: -1, unseen: -1, feed: 0, star: 0 }, ["feed"]);
    const state = State({
      fog: map({ hiddenKey: a, b, shared }),
      dice: list([6, 6]),
      unseen: list([1, 1]),
      feed: list([c, d]),
      star: shared,
    });
    const seen = [state, state.fog, state.dice, state.feed, b, d];
    const root = roomRoot(state, new Map(seen.map((object) => [object, "1:1:0"])));
    expect(await (await seenBy(root, "ana")).stateAt(0)).toEqual({
      fog: { b: { n: 2 } },
      dice: [6, 6],
      unseen: [],
      feed: [{ n: 4 }],
      star: { n: 5 },
    });
    expect(await (await seenBy(root)).stateAt(0)).toEqual({ feed: [], star: { n: 5 } });
  });

  test("sight follows grants and seats from tick to tick", async () => {
    const state = schema("S", { code: -1 })({ code: 0 });
    const root = roomRoot(state);
    const step = (tick: number) => {
      state.code = tick;
      if (tick === 2) root.room.grants.set(state, "1:1:0");
      if (tick === 4) root.room.grants.set(state, "11:1:0");
      if (tick === 6) root.room.seats.get("s1")!.view = 11;
      if (tick === 7) root.room.seats.delete("s1");
    };
    const history = await (await seenBy(root, "ana", step, 8)).history("code");
    expect(history.map(({ tick, value }) => `${tick}:${value}`).join(" ")).toBe(
      "0:undefined 2:2 3:3 4:undefined 6:6 7:undefined",
    );
  });

  test("a state that is not a Schema was never sent", async () => {
    expect(await (await seenBy(roomRoot({ pin: 1234 }))).stateAt(0)).toEqual({});
  });

  test("the public copy of a player's copy holds no hand", async () => {
    const hers = await (await openTape(await cardGame())).copy({ player: "ana" });
    expect(await inflated(await (await openTape(hers)).copy({ public: true }))).not.toContain(
      "ANA",
    );
  });

  test("a tape that is not of a room, and a missing identity, are refused", async () => {
    const plain = await openTape(await race(5));
    await expect(plain.copy({ public: true })).rejects.toThrow(
      "nothing in it is known to be public",
    );
    const cards = await openTape(await cardGame(5));
    await expect(cards.copy({ player: undefined })).rejects.toMatchObject({ code: "bad_argument" });
  });
});

test("S17 a killcam plays, holds only its player's view, and outlives the timeline", async () => {
  const tape = await openTape(await cardGame(300));
  const timeline = tape.file.timeline();
  const segments = await tape.file.load(timeline.parts);
  const loaded = new Map(timeline.parts.map((part, i) => [part, segments[i]]));
  const load = (part: TapePart) => loaded.get(part)!;
  const history = { timeline, load, header: tape.file.contents.header, markers: tape.info.markers };
  const expected = await tape.copy({ player: "ana", fromTick: 25 });
  const making = makeKillcam(history, { fromTick: 25, toTick: 9999 }, "ana");
  timeline.parts.length = 0;
  const bytes = await making;
  expect(bytes).toEqual(expected);
  expect(await inflated(bytes)).not.toContain("SECRET");

  const player = new TapePlayer<any>({ validate: true });
  const desyncs: unknown[] = [];
  player.on("desync", (desync) => desyncs.push(desync));
  await player.load(bytes);
  expect(player.state.turn).toBe(25);
  player.play();
  await player.update(60_000);
  expect([player.status, player.state.turn, desyncs]).toEqual(["ended", 300, []]);
});

test("S17 killcams that are asked for together are read in one go, and each has only its player's", async () => {
  const state = schema("S", { turn: 0, code: -1 })({ turn: 0, code: "" });
  const root = roomRoot(state, new Map([[state, "1:1:0"]]));
  for (const name of ["cy", "dee", "eve"])
    root.room.seats.set(`s-${name}`, { identity: name, view: undefined });
  const step = (tick: number) => {
    Object.assign(state, { turn: tick, code: `SECRET-${tick}` });
    // Eve looks over Ana's shoulder for a while, and so shares nothing with those who never do.
    root.room.seats.get("s-eve")!.view = tick >= 10 && tick < 15 ? 1 : undefined;
  };
  const whisper = { tick: 5, type: "whisper", payload: pack("for-dee", "It"), to: ["dee"] };
  const script = { ticks: 20, root, step, header: { ...header, messages: true as const } };
  const tape = await openTape(await record({ ...script, notes: [noteOf(whisper)] }));
  const timeline = tape.file.timeline();
  const segments = await tape.file.load(timeline.parts);
  let loads = 0;
  const load = (part: TapePart) => (loads++, segments[timeline.parts.indexOf(part)]);
  const recent = () => ({
    timeline,
    load,
    header: tape.file.contents.header,
    markers: [],
    messages: [whisper].values(),
  });
  const queue = new KillcamQueue();
  const names = ["ana", "bo", "cy", "dee", "eve"];
  const clips = await Promise.all(
    names.map((name) =>
      queue.add("all", { identity: name, isConnected: () => true }, () =>
        prepareKillcams(recent(), {}),
      ),
    ),
  );
  expect(loads).toBe(timeline.parts.length * 2);
  for (const [i, name] of names.entries()) {
    const [clip, alone] = await Promise.all(
      [clips[i], await tape.copy({ player: name })].map(openTape),
    );
    for (let tick = 0; tick <= 20; tick++)
      expect(await clip.stateAt(tick)).toEqual(await alone.stateAt(tick));
    expect(await clip.messages()).toEqual(await alone.messages());
    expect(clip.info.players).toEqual([name]);
    const text = await inflated(clips[i]);
    expect([text.includes("SECRET"), text.includes("for-dee")]).toEqual([
      ["ana", "eve"].includes(name),
      name === "dee",
    ]);
    expect(text.match(/s-(cy|dee|eve)/g)?.every((id) => id === `s-${name}`) ?? i < 2).toBe(true);
    expect((await verifyTape(bytesSource(clips[i]))).ok).toBe(true);
  }
});
