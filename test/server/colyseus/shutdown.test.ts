import { Room, matchMaker, requestFromIPC } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { MemoryTapeStore } from "doover";
import { openTape } from "doover/tape";
import { expect, test, vi } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { until } from "../../support/rooms.js";

const create = useLiveRooms();
const State = schema({ score: t.int32().default(0), players: t.map("string") }, "State");
const store = new MemoryTapeStore();

class Game extends Room {
  state = new State();
  plugins = withDoOver({ store, captureGlobals: true });
  onCreate() {
    this.setSimulationInterval(() => this.state.score++, 50);
  }
  onJoin({ sessionId }: any) {
    this.state.players.set(sessionId, "here");
  }
  onLeave({ sessionId }: any) {
    this.state.players.delete(sessionId);
  }
}

async function playing(RoomClass: any, ...commands: string[]) {
  const game = await create(RoomClass);
  const ann = await game.join();
  pass(1000);
  for (const text of commands) await game.doover.run(text);
  const closed = new Promise((resolve) => game.room._events.once("disconnect", resolve));
  return { ...game, ann, closed };
}

test.each([[[]], [["seek 5"]]])(
  "after %j, a shutdown's tape ends with the match as it stood",
  async (commands) => {
    const { room, doover, ann, closed } = await playing(Game, ...commands);
    const { tapeId } = doover.status();
    room.onBeforeShutdown();
    await closed;
    const tape = await openTape(await store.open(tapeId));
    expect(await tape.stateAt(tape.info.headTick)).toEqual({
      score: 20,
      players: { [ann.id]: "here" },
    });
  },
);

test("a shutdown that closes each socket by itself also leaves a tape with the match as it stood", async () => {
  const { room, doover, ann, closed } = await playing(
    class extends Game {
      onBeforeShutdown() {
        for (const client of this.clients) client.leave();
      }
    },
    "seek 5",
  );
  const { tapeId } = doover.status();
  room.onBeforeShutdown();
  await closed;
  const tape = await openTape(await store.open(tapeId));
  expect(await tape.stateAt(tape.info.headTick)).toEqual({
    score: 20,
    players: { [ann.id]: "here" },
  });
});

test.each([
  ["a timer", (room: any) => void room.clock.setTimeout(() => room.disconnect(), 500)],
  ["an await", async (room: any) => (await room.clock.duration(500), await room.disconnect())],
])("a shutdown that disconnects after %s does so on time in a pause", async (_, shutDown) => {
  const { room, closed } = await playing(
    class extends Game {
      onBeforeShutdown() {
        return shutDown(this);
      }
    },
    "pause",
  );
  const disconnect = vi.spyOn(room, "disconnect");
  void room.onBeforeShutdown();
  pass(400);
  await Promise.resolve();
  expect(disconnect).not.toHaveBeenCalled();
  pass(200);
  await closed;
});

test("a commit does not take a shutdown's timer back", async () => {
  const { room, doover, closed } = await playing(
    class extends Game {
      onBeforeShutdown() {
        this.clock.setTimeout(() => this.disconnect(), 500);
      }
    },
  );
  room.onBeforeShutdown();
  pass(100);
  for (const text of ["seek 5", "commit", "resume"]) await doover.run(text);
  pass(500);
  await closed;
  expect(room.clients).toHaveLength(0);
});

test("in a scrub, the shutdown's hook and devMode's cache see the head, and the players do not", async () => {
  const seen: number[] = [];
  const game = await playing(
    class extends Game {
      onBeforeShutdown() {
        seen.push(this.state.score);
      }
    },
    "seek 5",
  );
  const { room } = game;
  room.onBeforeShutdown();
  room.onCacheRoom();
  seen.push(JSON.parse(JSON.stringify(room.state)).score);
  await until(() => room.state.score === 5);
  await game.agree();
  expect([seen, game.ann.room.state.score]).toEqual([[20, 20], 5]);
});

test.each([
  [
    "this process",
    (id: string, name: string, args: unknown[]) =>
      matchMaker.remoteRoomCall(id, name as never, args),
  ],
  [
    "another",
    (id: string, name: string, args: unknown[]) =>
      requestFromIPC(matchMaker.presence, `$${id}`, name, args),
  ],
])(
  "in a scrub, a remote call from %s reads and writes the head, and the players do not see it",
  async (_, call) => {
    const game = await playing(
      class extends Game {
        award = (points: number) => (this.state.score += points);
        getScore() {
          return this.state.score;
        }
        async getLater() {
          await new Promise((resolve) => setTimeout(resolve, 5));
          return this.state.score;
        }
      },
      "seek 5",
    );
    const { room, doover, ann } = game;
    expect(await call(room.roomId, "getScore", [])).toBe(20);
    await until(() => room.getScore() === 5);
    expect(await call(room.roomId, "award", [100])).toBe(120);
    expect(await call(room.roomId, "getLater", [])).toBe(120);
    await until(() => room.getScore() === 5);
    await game.agree();
    expect(ann.room.state.score).toBe(5);
    await doover.cancel();
    expect(room.state.score).toBe(120);
  },
);
