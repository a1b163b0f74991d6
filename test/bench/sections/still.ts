import { Room, definePlugins } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";
import { startServer } from "../../support/rooms.js";
import { cpuOf, median, mustEqual, optionsIn, turn } from "../measure.js";
import { printTable } from "../report.js";
import { startPlayers, takeOver } from "../rooms.js";
import type { Context } from "../section.js";

const TILES = 400_000;
const HZ = 60;
const ROUNDS = 7;

const Count = schema({ n: t.int32().default(0) }, "Count");

const mine = (dir: string) =>
  class extends Room {
    state = new Count();
    plugins = definePlugins([
      new DoOver({ ...optionsIn(dir), still: ["tiles"], resumeCountdownMs: 0 }),
    ]);
    tiles = Array.from({ length: TILES }, (_, x) => ({ kind: x % 7, x, dugAt: 0 }));

    onCreate() {
      this.setFixedTimestep(() => this.step(), HZ);
    }

    /** A tile is dug every five seconds. */
    step() {
      if (++this.state.n % (5 * HZ) !== 0) return;
      const tile = this.tiles[(this.state.n * 7919) % TILES];
      tile.dugAt = this.state.n;
      this.plugins.doover.changed(tile);
    }
  };

export async function run({ dir }: Context) {
  const server = await startServer();
  const players = startPlayers(server.url);
  const { room, doover } = await server.create(mine(dir));
  const tick = takeOver(room, HZ);
  await players.join([room.roomId]);
  const commands = {
    "`pause`, which compares it all": () => doover.pause(),
    "The first seek, `back 10`, with its own pause": () => doover.back(10),
    "A further seek": () => doover.step(-3),
    "`commit`": () => doover.commit(),
  };
  const costs = Object.entries(commands).map(([name, run]) => ({ name, run, ms: [] as number[] }));
  for (let round = 0; round < ROUNDS; round++) {
    for (let ticks = 0; ticks < 15 * HZ; ticks++) await (tick(), turn());
    const { n } = room.state;
    for (const { run, ms } of costs) ms.push((await cpuOf(run)) / 1000);
    const dug = room.tiles.filter(({ dugAt }) => dugAt > 0).length;
    const back = n - 10 * HZ - 3;
    mustEqual([room.state.n, dug], [back, Math.floor(back / (5 * HZ))], "the committed tick");
    await doover.resume();
  }
  await doover.stop();
  await doover.discard();
  players.stop();
  printTable(
    "A room with 400,000 objects that are declared still, of which one changes every 5 s",
    ["command", "CPU, ms", "against `pause`"],
    costs.map(({ name, ms }) => [name, median(ms), median(ms) / median(costs[0].ms)]),
  );
  return [];
}
