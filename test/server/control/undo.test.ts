import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { replayRoom } from "doover/testing";
import { describe, expect, onTestFinished, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { counting, record } from "../../support/recording.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();
const State = schema(
  {
    board: t.string().default(""),
    seconds: t.number().default(0),
    round: t.number().default(0),
    here: t.number().default(0),
  },
  "Board",
);

/** Letters are placed on a board. A clock runs by a loop or by a timer. */
const boardGame = (loop: boolean, options = {}) =>
  class extends Room {
    state = new State();
    plugins = withDoOver(options);
    answer?: (letter: string) => void;
    onCreate() {
      const { doover } = this.plugins;
      if (loop) this.setSimulationInterval(() => void this.state.seconds++, 100);
      else this.clock.setInterval(() => void this.state.seconds++, 1000);
      this.onMessage("place", (_, letter) => void (this.state.board += letter));
      this.onMessage("roll", () => void (this.state.round = doover.random()));
      this.onMessage("wave", () => undefined);
      this.onMessage("slow", async (_, letter) => {
        await Promise.resolve();
        this.state.board += letter;
      });
      this.onMessage("lookUp", async () => {
        this.state.board += await doover.external("letter", async () => "z");
      });
      this.onMessage("round", () => void doover.mark(`round ${++this.state.round}`));
      this.onMessage("deal", async () => {
        await Promise.resolve();
        void doover.mark("dealt");
        this.state.board = "dealt";
      });
      this.onMessage("ask", async () => {
        this.state.board = "?";
        this.state.board = await new Promise<string>((resolve) => (this.answer = resolve));
      });
      this.onMessage("answer", (_, letter) => this.answer?.(letter));
    }
    onJoin() {
      this.state.here++;
    }
  };

async function start(loop: boolean, options = {}) {
  const Game = boardGame(loop, options);
  const game = await create(Game);
  const ann = await game.join();
  const send = async (type: string, payload?: string, thenMs = 1000) => {
    ann.room.send(type, payload);
    await game.settle();
    pass(thenMs);
  };
  return { ...game, Game, ann, send };
}

describe.each([
  ["no loop", false],
  ["a loop", true],
])("in a room with %s", (_, loop) => {
  test("undo takes back moves, and passes over joins, timers and messages that changed nothing", async () => {
    const { ann, room, send, join, agree, errors } = await start(loop);
    await expect(ann.remote.run("undo")).rejects.toThrow("There is no move to undo");
    expect(ann.remote.frozen).toBe(false);
    await send("place", "a");
    await send("slow", "b");
    await send("place", "c");
    await send("wave");
    await join();
    pass(3000);
    const boardAfter = async (text: string) => (await ann.remote.run(text), room.state.board);
    expect(await boardAfter("undo")).toBe("ab");
    expect(await boardAfter("undo")).toBe("a");
    expect(await boardAfter("to end")).toBe("abc");
    expect(await boardAfter("undo 99")).toBe("");
    await ann.remote.run("cancel");
    await ann.remote.run("undo 2");
    expect(await boardAfter("commit")).toBe("a");
    expect(await boardAfter("redo")).toBe("abc");
    expect(room.state.here).toBe(2);
    await agree();
    expect(await boardAfter("undo")).toBe("ab");
    await ann.remote.run("commit");
    expect(await boardAfter("undo")).toBe("a");
    await agree();
    expect(errors).toEqual([]);
  });

  test("a move that no step has followed yet is the one that is undone", async () => {
    const { doover, room, send } = await start(loop);
    await send("place", "a");
    await send("place", "b", 0);
    await doover.undo();
    expect(room.state.board).toBe("a");
  });

  test("a marker labels the world as the handler that set it left it", async () => {
    const { doover, room, send } = await start(loop);
    for (const type of ["round", "round", "round", "deal"]) await send(type);
    await doover.to("dealt");
    expect(room.state.board).toBe("dealt");
    await doover.undo();
    expect([room.state.board, room.state.round]).toEqual(["", 3]);
    await doover.to("round 2");
    await doover.commit();
    expect(room.state.round).toBe(2);
  });

  test("`propose undo` puts the last move to the vote", async () => {
    const { ann, room, send, join, doover } = await start(loop, { vote: true });
    const bob = await join();
    await send("place", "a");
    await send("place", "b");
    await bob.remote.run("propose undo");
    expect(room.state.board).toBe("a");
    await ann.remote.run("vote yes");
    await until(() => doover.status().state === "recording");
    expect([room.state.board, doover.status().take]).toEqual(["a", 2]);
  });

  test("a position inside a handler's finished `await` is warned of, and those round it are not", async () => {
    const { doover, room, send } = await start(loop);
    await send("ask");
    await send("answer", "y");
    const codesAfter = async (text: string) =>
      (await doover.run(text)).warnings.map(({ code }) => code);
    expect(await codesAfter("step -1")).toEqual([]);
    expect([await codesAfter("undo"), room.state.board]).toEqual([["await"], "?"]);
    expect([await codesAfter("undo"), room.state.board]).toEqual([[], ""]);
  });

  test("a tape with a commit that was taken back, past an earlier one, replays from its inputs", async () => {
    const store = new MemoryTapeStore();
    const { doover, room, send, Game } = await start(loop, { store, random: "reseed" });
    for (const type of ["place", "roll", "lookUp", "place"]) await send(type, "a");
    for (const text of ["undo", "commit", "resume"]) await doover.run(text);
    await send("place", "a");
    for (const text of ["undo 3", "commit", "redo", "resume"]) await doover.run(text);
    await send("place", "b");
    expect(room.state.board).toBe("azab");
    const { tapeId } = await doover.stop();
    await doover.save();
    const replay = await replayRoom(Game, await store.open(tapeId));
    onTestFinished(() => replay.dispose());
    expect(replay.result).toMatchObject({ divergedAt: null, endMatches: true, notes: [] });
  });
});

test("with no loop, the status says where the moves lie, and clients hear of the first", async () => {
  const { ann, doover, room, send, settle } = await start(false);
  expect(ann.remote.status.moves).toEqual({ previousTick: null, nextTick: null });
  await send("place", "a");
  await settle();
  expect(ann.remote.status.moves?.previousTick).not.toBeNull();
  await send("place", "b");
  const { moves } = await doover.undo(2);
  expect(moves.previousTick).toBeNull();
  await doover.seek(moves.nextTick);
  expect(room.state.board).toBe("a");
  expect((await start(true)).doover.status().moves).toBeUndefined();
});

test("with no loop, the window's seconds spare the last moves, but `maxRewindSeconds` does not", async () => {
  const { doover, room, send } = await start(false, { windowSeconds: 5 });
  for (const letter of "abc") await send("place", letter, 30_000);
  await doover.undo(3);
  expect(room.state.board).toBe("");

  const strict = await start(false, { maxRewindSeconds: 5 });
  await strict.send("place", "a", 30_000);
  await expect(strict.doover.undo()).rejects.toThrow("There is no move to undo");
});

test("with restore points far apart, undo still takes back one move, and redo gives it back", async () => {
  const { doover, room, send } = await start(true, { restorePointMs: 10_000 });
  for (const letter of "abc") await send("place", letter, 300);
  await doover.undo();
  expect(room.state.board).toBe("ab");
  for (const text of ["commit", "redo"]) await doover.run(text);
  expect(room.state.board).toBe("abc");
  await doover.undo(2);
  expect(room.state.board).toBe("a");
});

describe("in a Recording", () => {
  test("a move is a capture that changed the world, other than by a timer", async () => {
    const { recording, world, play } = await record({
      n: 0,
      rung: 0,
      ring() {
        this.rung++;
      },
    });
    recording.every(300, "ring");
    play(2, () => world.n++);
    play(10);
    await recording.undo();
    expect([world.n, world.rung]).toEqual([1, 0]);
  });

  test("a marker labels the world as it stood, and the change is still one move", async () => {
    const { recording, world, play } = await counting();
    play(1, () => recording.mark(`turn ${++world.n}`));
    await recording.to("turn 101");
    expect(world.n).toBe(101);
    await recording.undo();
    expect(world.n).toBe(100);
  });

  test("once the game hands its messages over, only a capture after one is a move", async () => {
    const { recording, world, count } = await counting();
    const connection = recording.connect({ id: "ann", send() {} });
    connection.receive("place", {});
    count(20);
    await recording.undo();
    expect(world.n).toBe(100);
  });
});

describe("to", () => {
  test("`start` and `end` are the ends, unless a marker has that label", async () => {
    const { recording } = await counting();
    expect((await recording.run("to Start")).tick).toBe(0);
    expect(await recording.run("to end")).not.toHaveProperty("note");
    expect(recording.status().tick).toBe(100);
    await recording.seek(30);
    await recording.mark("end");
    expect(await recording.run("to end")).toMatchObject({
      tick: 30,
      note: expect.stringContaining("`seek 100`"),
    });
  });

  test("with a marker that reads as a time, it says which it took and how to get the other", async () => {
    const { recording } = await counting();
    await recording.mark("2");
    const asTime = await recording.run("to 2");
    expect(asTime).toMatchObject({
      tick: 20,
      note: 'This is 2 s into the match. For the marker "2", use `to "2"`.',
    });
    expect(await recording.run('to "2"')).toMatchObject({
      tick: 100,
      note: expect.stringContaining("`to 2`"),
    });
    expect(recording.status().note).toBeUndefined();
  });
});
