import { Room, definePlugins } from "@colyseus/core";
import { Callbacks } from "@colyseus/schema";
import { Room as SdkRoom } from "@colyseus/sdk";
import { MemoryTapeStore } from "doover";
import { connect } from "doover/client";
import { DoOver, hostOnly, watchRoom } from "doover/colyseus";
import { openTape } from "doover/tape";
import { watchTape } from "doover/watch";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { tidy } from "../../support/mirror.js";
import { seeded, type Random } from "../../support/random.js";
import { startServer, until, type TestServer } from "../../support/rooms.js";
import { World, mutateSchema } from "../../support/schemas.js";
import { has } from "../../support/version.js";

const SEEDS = Number(process.env.SEEDS ?? 3);
const FIRST = Number(process.env.FIRST ?? 0);

const store = new MemoryTapeStore();
let server: TestServer;
beforeAll(async () => {
  server = await startServer();
  const authorize = (_client: unknown, { options }: any) => options.access;
  server.server.define("watch", watchRoom({ store, authorize }));
});
afterAll(() => server.stop());
afterEach(() => void vi.restoreAllMocks());

const stateOf = (room: any) => tidy(room.state.toJSON());

/** Every message that a room's game code gets, with the state that its handler sees. */
function listen(room: any) {
  const heard: { type: string | number; data: unknown; state: unknown }[] = [];
  room.onMessage("*", (type: string | number, data: unknown) => {
    if (String(type).startsWith("__")) return;
    heard.push({ type, data: data instanceof Uint8Array ? [...data] : data, state: stateOf(room) });
  });
  return heard;
}

/** Plays a random match with do-overs. Gives what each real client had at each tick that survived. */
async function record(random: Random) {
  const secrets = new Set<string>();
  class Game extends Room {
    state = new World();
    stash: unknown[] = [];
    patchRate = 3_600_000;
    plugins = definePlugins([
      new DoOver({ store, authorize: hostOnly(), resumeCountdownMs: 0, recordMessages: true }),
    ]);
    onCreate() {
      this.onMessage("move", () => {
        // The last client never has a view, and is sent nothing of its own.
        const players = [...this.clients].slice(0, 2);
        mutateSchema(this.state, this.stash, players, random);
        this.state.round++;
        const secret = `whisper-${secrets.size}.`;
        secrets.add(secret);
        for (const unit of this.state.units.values()) if (random.chance(0.1)) unit.secret = secret;
        const data = { round: this.state.round, list: [random.next(), "é", null] };
        random.pick([
          () => this.broadcast("news", data),
          () => this.broadcast("late", data, { afterNextPatch: true }),
          () => this.broadcast(7),
          () =>
            this.broadcast("others", secret, { except: [this.clients[2], random.pick(players)] }),
          () => random.pick(players).send("whisper", secret),
          () => random.pick(players).sendBytes("bytes", Uint8Array.of(1, random.below(256))),
          () => undefined,
        ])();
      });
    }
  }
  const game = await server.create(Game);
  const { doover } = game;
  const players = [await game.join(), await game.join(), await game.join()];
  const heard = players.map(({ room }) => listen(room));
  const history: { states: unknown[]; heard: number[] }[] = [];
  const note = async () => {
    await game.settle();
    const states = players.map(({ room }) => stateOf(room));
    history[doover.status().tick] = { states, heard: heard.map(({ length }) => length) };
  };
  await note();
  const firstTick = doover.status().tick;
  for (let round = 0; round < 4; round++) {
    for (let moves = 20 + random.below(25); moves > 0; moves--) {
      players[0].room.send("move");
      await note();
    }
    if (round === 3 || random.chance(0.4)) continue;
    await doover.seek(history.length - 1 - random.below(15));
    const { tick } = await doover.commit();
    await doover.resume();
    await game.settle();
    history.length = tick + 1;
    heard.forEach((list, i) => {
      list.length = history[tick].heard[i];
      // Before 0.18 it is sent only after the tick's patch, which is after the position that is committed.
      if (!has.newest && list.length > history[tick - 1].heard[i] && list.at(-1)?.type === "late")
        list.pop();
    });
  }
  const { tapeId } = await doover.stop();
  await doover.save();
  await game.room.disconnect();
  const seats = players.map(({ id }, i) => ({
    id,
    states: history.map(({ states }) => states[i]),
    heard: heard[i],
  }));
  return { tapeId, firstTick, lastTick: history.length - 1, seats, secrets };
}

type Match = Awaited<ReturnType<typeof record>>;

/** Keeps the objects of two collections by their callbacks alone, as a game keeps its sprites. */
function keepSprites(room: any) {
  const callbacks: any = Callbacks.get(room);
  const sprites = new Map<string, object>();
  callbacks.onAdd("units", (unit: object, key: string) => sprites.set(key, unit));
  callbacks.onRemove("units", (unit: object, key: string) => {
    if (sprites.get(key) === unit) sprites.delete(key);
  });
  return () => {
    expect([...sprites.keys()].sort()).toEqual([...room.state.units.keys()].sort());
    for (const [key, unit] of sprites) expect(room.state.units.get(key)).toBe(unit);
  };
}

async function check(
  match: Match,
  seat: Match["seats"][0],
  room: any,
  frames: Uint8Array[],
  random: Random,
) {
  const { firstTick, lastTick } = match;
  const remote = connect(room);
  const heard = listen(room);
  await remote.run(`seek ${firstTick}`);
  const checkSprites = keepSprites(room);
  const expectAt = (tick: number) => {
    expect({ tick, state: stateOf(room) }).toEqual({ tick, state: seat.states[tick] });
    checkSprites();
  };
  expectAt(firstTick);
  for (let tick = firstTick + 1; tick <= lastTick; tick++) {
    expect((await remote.run("step 1")).tick).toBe(tick);
    expectAt(tick);
  }
  for (let seeks = 0; seeks < 40; seeks++) {
    const tick = firstTick + random.below(lastTick - firstTick + 1);
    await remote.run(`seek ${tick}`);
    expectAt(tick);
  }
  expect(heard).toEqual([]);

  await remote.run(`seek ${firstTick}`);
  await remote.run("speed 4");
  await remote.run("play");
  await until(() => !remote.status.playing);
  expect(remote.status.tick).toBe(lastTick);
  expectAt(lastTick);
  expect(heard).toEqual(seat.heard);

  const told = JSON.stringify(seat);
  const bytes = Buffer.concat(frames);
  const kept = [...match.secrets].filter((secret) => !told.includes(secret));
  expect(kept.length).toBeGreaterThan(20);
  expect(kept.filter((secret) => bytes.includes(secret))).toEqual([]);
  expect(bytes.includes("news")).toBe(true);
  await room.leave();
}

test.each(Array.from({ length: SEEDS }, (_, i) => FIRST + i))(
  "S14 S17: a client that watches has what the real one had, at every tick and after any seek (seed %i)",
  async (seed) => {
    const random = seeded(seed);
    const match = await record(random);
    const complaints = [vi.spyOn(console, "warn"), vi.spyOn(console, "error")];
    const source = await store.open(match.tapeId);
    const tape = await openTape(source);
    const [seat, stranger] = [match.seats[seed % 2], match.seats[2]];

    for (const [who, from, player] of [
      [seat, source, seat.id],
      [seat, await tape.copy({ player: seat.id }), undefined],
      [stranger, seed % 2 ? source : await tape.copy({ public: true }), undefined],
    ] as const) {
      const frames: Uint8Array[] = [];
      class Tapped extends (SdkRoom as any) {
        onMessageCallback(event: any) {
          frames.push(event.data);
          super.onMessageCallback(event);
        }
      }
      const room = await watchTape(from, { player, Room: Tapped });
      expect(room.sessionId).toBe(who === seat ? seat.id : "spectator");
      await check(match, who, room, frames, random);
    }

    // These two share what they can, while each goes their own way.
    const watch = async (who: typeof seat, access: unknown, own: Random) => {
      const room: any = await server.sdk.joinOrCreate("watch", { tape: match.tapeId, access });
      const frames: Uint8Array[] = [];
      room.connection.transport.ws.addEventListener("message", (event: any) =>
        frames.push(new Uint8Array(event.data).slice()),
      );
      await check(match, who, room, frames, own);
    };
    await Promise.all([
      watch(seat, { player: seat.id }, seeded(seed + 100)),
      watch(seat, { player: seat.id }, seeded(seed + 200)),
      watch(stranger, true, seeded(seed + 300)),
    ]);
    for (const complaint of complaints) expect(complaint.mock.calls).toEqual([]);
  },
);
