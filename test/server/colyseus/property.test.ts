import { Room, definePlugins } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { DoOver, hostOnly } from "doover/colyseus";
import { openTape } from "doover/tape";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { freshState, tidy } from "../../support/mirror.js";
import { seeded } from "../../support/random.js";
import { startServer, type TestServer } from "../../support/rooms.js";
import { World, mutateSchema } from "../../support/schemas.js";

const SEEDS = Number(process.env.SEEDS ?? 8);
const FIRST = Number(process.env.FIRST ?? 0);

let server: TestServer;
beforeAll(async () => (server = await startServer()) && undefined);
afterAll(() => server.stop());
afterEach(() => void vi.restoreAllMocks());

async function play(seed: number, rewinding: boolean) {
  const random = seeded(seed);
  const store = new MemoryTapeStore();
  const complaints = [vi.spyOn(console, "warn"), vi.spyOn(console, "error")];
  class Game extends Room {
    state = new World();
    stash: unknown[] = [];
    moves = 0;
    patchRate = 3_600_000;
    plugins = definePlugins([new DoOver({ store, authorize: hostOnly(), resumeCountdownMs: 0 })]);
    onCreate() {
      this.onMessage("move", () => {
        this.moves++;
        mutateSchema(this.state, this.stash, [...this.clients], random);
      });
    }
  }
  const game = await server.create(Game);
  const { room, doover } = game;
  const errors: unknown[] = [];
  doover.on("error", (error: unknown) => errors.push(error));
  const players = [await game.join(), await game.join()];
  const { remote } = players[0];

  const sights = () => players.map(({ id }) => tidy(freshState(room, room.clients.get(id))));
  const record = () => ({
    state: room.state.toJSON(),
    order: JSON.stringify(room.state),
    stash: JSON.stringify(room.stash),
    sights: sights(),
  });
  const history = new Map([[doover.status().tick, record()]]);
  const firstTick = doover.status().tick;
  const check = async () => {
    await game.settle();
    const now = record();
    expect(players.map((player) => tidy(player.room.state.toJSON()))).toEqual(now.sights);
    return now;
  };

  for (let round = 0; round < 8; round++) {
    for (let moves = 5 + random.below(25); moves > 0; moves--) {
      players[0].room.send("move");
      const now = await check();
      history.set(doover.status().tick, now);
    }
    if (!rewinding) continue;
    const { headTick } = await remote.run("pause");
    for (let seeks = 1 + random.below(5); seeks > 0; seeks--) {
      // S11: sometimes several, with no patch between them.
      do await doover.seek(firstTick + random.below(headTick - firstTick + 1));
      while (random.chance(0.3));
      expect(await check()).toEqual(history.get(doover.status().tick));
    }
    const { tick } = await remote.run(random.chance(0.5) ? "commit" : "cancel");
    expect(await check()).toEqual(history.get(tick));
    await remote.run("resume");
  }

  const late = await game.join();
  await game.settle();
  expect(late.room.state.toJSON()).toEqual(freshState(room));
  const { tapeId, headTick } = await remote.run("stop");
  await remote.run("save");
  const tape = await openTape(await store.open(tapeId!));
  for (let tick = firstTick; tick < headTick; tick++) {
    expect(await tape.stateAt(tick)).toEqual(history.get(tick)!.state);
  }
  expect(errors).toEqual([]);
  for (const complaint of complaints) expect(complaint.mock.calls).toEqual([]);
  await room.disconnect();
}

const seeds = Array.from({ length: SEEDS }, (_, i) => FIRST + i);

test.each(seeds)(
  "S11 S12 S17: every client equals what it may see, through random rewinds (seed %i)",
  (seed) => play(seed, true),
);

test.each(seeds.slice(0, Math.ceil(SEEDS / 4)))(
  "control: the same changes sync with no rewind (seed %i)",
  (seed) => play(seed, false),
);
