import { Room, definePlugins } from "@colyseus/core";
import { Encoder, StateView, schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";
import { startServer, type TestServer } from "../../support/rooms.js";
import { cpuOf, median, mustEqual, optionsIn, seeded, turn } from "../measure.js";
import { atMost, printTable } from "../report.js";
import { startPlayers, takeOver } from "../rooms.js";
import type { Context } from "../section.js";

const CLIENTS = 64;
const ENTITIES = 1000;
/** This many go, and as many come, at each tick. */
const TURNOVER = 10;
const TICKS = 150;
const SEEKS = 41;
const HZ = 30;

Encoder.BUFFER_SIZE = 4 * 2 ** 20;

const Entity = schema({ x: t.float32(), y: t.float32() }, "Entity");
const Open = schema({ entities: t.map(Entity) }, "Open");
const Viewed = schema({ entities: t.map(Entity).view() }, "Viewed");

/** Each client's view sees this share of the entities. With no share, there are no views. */
function roomClass(dir: string, share?: number) {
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
  const ways = [];
  for (const [name, share] of Object.entries(shares))
    ways.push({ name, seek: await played(server, players, dir, share), costs: [] as number[] });
  const random = seeded(9);
  for (let i = 0; i < SEEKS; i++) {
    const where = random();
    for (const { seek, costs } of ways) costs.push(await seek(where));
  }
  players.stop();
  const [none, ...viewed] = ways.map(({ costs }) => median(costs));
  printTable(
    "A seek with 64 clients and 1,000 entities that come and go",
    ["views", "microseconds", "against none"],
    ways.map(({ name, costs }) => [name, median(costs), median(costs) / none]),
  );
  return [atMost("A seek with 64 views, against none", Math.max(...viewed) / none, "×", 2, 1.2)];
}
