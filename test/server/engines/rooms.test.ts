import { Room } from "@colyseus/core";
import { MemoryTapeStore } from "doover";
import { replayRoom, verifyRewind } from "doover/testing";
import { describe, expect, test } from "vitest";
import { pass, useLiveRooms, withDoOver } from "../../support/live.js";
import { seeded } from "../../support/random.js";
import { GAMES, type Start } from "./games.js";

const create = useLiveRooms();

const roomOf = (start: Start, options: object = {}): any =>
  class extends Room {
    plugins = withDoOver(options);
    held: any = { tick: 0 };
    look!: () => unknown;

    onCreate({ seed = 1 } = {}) {
      const game = start((this.plugins as any).doover, this.held);
      this.look = game.look;
      this.setSimulationInterval(() => game.step(seeded(seed * 1e6 + ++this.held.tick)), 20);
    }
  };

describe.each(GAMES)("%s in a room", (name, load) => {
  // These two read the clock to time their steps.
  const options = { captureGlobals: /cannon|Rapier/.test(name) };

  test("a check finds nothing, though ids are drawn again", async () => {
    const report = await verifyRewind(roomOf(await load(), options), { ticks: 40, rewinds: 6 });
    expect(report).toMatchObject({ problems: [], rewinds: 6 });
  });

  test("a match with a neighbour and a do-over replays exactly with a fresh copy of the library", async () => {
    const store = new MemoryTapeStore();
    const Arena = roomOf(await load(), { ...options, store });
    const neighbour = await create(Arena, { seed: 2 });
    pass(200);
    const { doover, room, errors } = await create(Arena);
    pass(800);
    const [tick, then] = [doover.status().headTick, room.look()];
    pass(400);
    const [later, theirs] = [room.look(), neighbour.room.look()];
    await doover.seek(tick);
    expect(room.look()).toEqual(then);
    await doover.commit();
    await doover.resume();
    expect(neighbour.room.look()).toEqual(theirs);
    pass(400);
    expect(room.look()).toEqual(later);
    const { tapeId, headTick } = await doover.stop();
    await doover.save();
    expect(errors).toEqual([]);

    const replay = await replayRoom(roomOf(await load(), options), await store.open(tapeId));
    expect(replay.result).toMatchObject({ divergence: null, checked: headTick, notes: [] });
    await replay.dispose();
  });
});
