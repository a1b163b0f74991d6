import { Room, definePlugins } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";
import { startServer, type TestServer } from "../../support/rooms.js";
import { cpuOf, mustEqual, optionsIn, seeded, turn } from "../measure.js";
import { atMost, printTable } from "../report.js";
import { startPlayers, takeOver } from "../rooms.js";
import type { Context } from "../section.js";

export const CLIENTS = 64;
const ENTITIES = 1000;
/** This many go, and as many come, at each tick. */
const TURNOVER = 10;
const TICKS = 150;
const SEEKS = 41;
/** A drag goes back through the match by this many ticks at a time. */
const DRAG_TICKS = 3;
export const HZ = 30;

Encoder.BUFFER_SIZE = 4 * 2 ** 20;

const Entity = schema({ x: t.float32(), y: t.float32() }, "Entity");
const Open = schema({ entities: t.map(Entity) }, "Open");
const Viewed = schema({ entities: t.map(Entity).view() }, "Viewed");

/** Each client's view sees this share of the entities. With no share, there are no views. */
export function roomClass(dir: string, share?: number) {
  const random = seeded(5);
  let made = 0;
  return class extends Room {
    state = share ? new Viewed() : new Open();
    plugins = definePlugins([new DoOver({ ...optionsIn(dir), autoArm: false })]);

    onCreate() {
      this.setFixedTimestep(() => this.step(), HZ);
    }

    onJoin(client: any) {
      if (share) client.view = new StateView();
    }

    step() {
      const { entities } = this.state;
      for (const key of [...entities.keys()].slice(0, TURNOVER)) entities.delete(key);
      while (entities.size < ENTITIES) {
        const entity = new Entity({ x: random(), y: random() });
        entities.set(`e${made++}`, entity);
        for (const { view } of this.clients) if (share && random() < share) view!.add(entity);
      }
      entities.forEach((entity) => (entity.x += 1));
    }
  };
}

/** Plays a match, and returns what makes one checked seek in it and says what that cost. */
async function played(server: TestServer, players: any, dir: string, share?: number) {
  const { room, doover } = await server.create(roomClass(dir, share));
  const tick = takeOver(room, HZ);
  await players.join(Array(CLIENTS).fill(room.roomId));
  await doover.arm();
  const states = new Map<number, unknown>();
  for (let i = 0; i < TICKS; i++) {
    tick();
    states.set(doover.status().tick, room.state.toJSON());
    room.broadcastPatch();
    await turn();
  }
  await doover.pause();
  const ticks = [...states.keys()];
  return async (where: number) => {
    const target = ticks[Math.floor(where * ticks.length)];
    const cost = await cpuOf(() => doover.seek(target));
    mustEqual(room.state.toJSON(), states.get(target), `tick ${target}`);
    return cost;
  };
}

export async function run({ dir }: Context) {
  const server = await startServer();
  const players = startPlayers(server.url);
  const shares = {
    None: undefined,
    "Each sees a tenth": 0.1,
    "Each sees half": 0.5,
    "Each sees all": 1,
  };
  const ways: { name: string; seek(where: number): Promise<number> }[] = [];
  for (const [name, share] of Object.entries(shares))
    ways.push({ name, seek: await played(server, players, dir, share) });
  // Means, in changing order: garbage is collected every few seeks, and would otherwise fall on one way.
  const turns = seeded(4);
  const means = async (place: (i: number) => number) => {
    const sums = ways.map(() => 0);
    for (let i = 0; i < SEEKS; i++) {
      const [where, first] = [place(i), Math.floor(turns() * ways.length)];
      for (let at = first; at < first + ways.length; at++)
        sums[at % ways.length] += await ways[at % ways.length].seek(where);
    }
    return sums.map((sum) => sum / SEEKS);
  };
  // Once unreported, for V8 to compile.
  await means(seeded(8));
  const seeks = await means(seeded(9));
  const drags = await means((i) => (TICKS - 0.5 - i * DRAG_TICKS) / TICKS);
  players.stop();
  printTable(
    "Seeks with 64 clients and 1,000 entities that come and go",
    ["views", "anywhere, µs", "against none", "a drag, µs", "against none"],
    ways.map(({ name }, i) => [name, seeks[i], seeks[i] / seeks[0], drags[i], drags[i] / drags[0]]),
  );
  const worst = ([none, ...viewed]: number[]) => Math.max(...viewed) / none;
  return [
    atMost("A seek with 64 views, against none", worst(seeks), "×", 2, 1.2),
    atMost("A drag with 64 views, against none", worst(drags), "×", 2, 1.2),
  ];
}
