import { pack } from "msgpackr";
import { startServer, type TestServer } from "../../support/rooms.js";
import { cpuOf, median, saveAndProve, timed, turn } from "../measure.js";
import * as methods from "../methods.js";
import { atLeast, figure, printTable } from "../report.js";
import { BareDemo, recordedDemo, takeOver } from "../rooms.js";
import type { Context } from "../section.js";
import { entities, grid, realWorlds, type WorldKind } from "../worlds.js";

const ROUNDS = 3;
/** A round is as many ticks as take about this long. A round of DoOver is whole spans of 5 s. */
const ROUND_US = 50_000;
/** The world that a target rests on is measured this often, and its median run is kept. */
const HEADLINE_RUNS = 7;
/** The demo has many shapes and short rounds, so V8 is still compiling in its first runs. The last is kept. */
const DEMO_RUNS = 10;
const TICKS_PER_TURN = 10;
const COLUMNS = [
  "DoOver",
  "snapshots",
  "snapshots, deflated",
  "Colyseus patches",
  "mutative",
  "loro-crdt",
];

interface Cost {
  us: number;
  bytes: number;
}

/** CPU per tick, less the median step. The garbage of the step is left in, for every method alike. */
async function round(run: methods.Run, ticks: number, span: number) {
  const steps: number[] = [];
  const timedStep = timed(() => run.step?.(), steps);
  run.prepare?.(ticks);
  const us = await cpuOf(async () => {
    for (let i = 1; i <= ticks; i++) {
      if (i % TICKS_PER_TURN === 5 || ticks < 50) timedStep();
      else run.step?.();
      run.record();
      if (i % TICKS_PER_TURN === 0) await turn();
      if (i % span === 0 || i === ticks) run.flush?.();
    }
  });
  run.check?.();
  return { all: us / ticks, own: us / ticks - median(steps) };
}

/** The median round, after two that warm up and find how long a round should be. */
async function measure(run: methods.Run, hz: number, whole: boolean): Promise<Cost> {
  const span = hz * 5;
  const samples: number[] = [];
  let ticks = whole ? span : 1;
  let total = 0;
  for (let i = -2; i < ROUNDS; i++) {
    const { all, own } = await round(run, ticks, span);
    if (i >= 0) samples.push(own);
    total += ticks;
    const fits = Math.min(Math.ceil(ROUND_US / all), run.prepare ? span : Infinity);
    ticks = Math.max(ticks, whole || fits > span ? Math.ceil(fits / span) * span : fits);
    // Ten thousand entities are warm after one span, and a second takes long.
    if (i === -2 && whole && all * span > ROUND_US * 5) i++;
  }
  return { us: median(samples), bytes: (await run.finish()) / total };
}

async function compare(kind: WorldKind, dir: string, ways: methods.Method[]) {
  const costs: (Cost | undefined)[] = [];
  for (const way of ways) {
    const run = await way(kind, dir);
    costs.push(run && (await measure(run, kind.hz, way === ways[0])));
  }
  return costs;
}

/** The demo with its bots, in a real room on a simulated clock. */
function compareDemo(server: TestServer, dir: string) {
  const bare =
    (encode: (room: any, tick: number) => Uint8Array, deflate = false) =>
    async () => {
      const { room } = await server.create(BareDemo);
      const tick = takeOver(room, 30);
      const out = methods.output(dir, deflate);
      let ticks = 0;
      const step = () => (room._serializer.encoder.discardChanges(), tick());
      return { ...out, step, record: () => out.add(encode(room, ++ticks)) };
    };
  const recorded = async () => {
    const { room, doover } = await server.create(recordedDemo(dir, { seed: 1 }));
    const tick = takeOver(room, 30);
    const states = new Map();
    while (doover.status().state !== "recording") await (tick(), turn());
    // The capture that ends each step is put off until just after it, to be timed by itself.
    const { lifecycle } = doover.parts;
    const record = lifecycle.capture.bind(lifecycle, "step");
    lifecycle.capture = () => undefined;
    return {
      step: () => (room._serializer.encoder.discardChanges(), tick()),
      record,
      check: () => void states.set(doover.status().headTick, room.state.toJSON()),
      finish: async () => (await saveAndProve(doover, dir, states)).bytes,
    };
  };
  const snapshot = (room: any) => pack(room.state.toJSON());
  const patch = ({ _serializer: { encoder } }: any, tick: number) =>
    Buffer.from(tick % 150 ? encoder.encode() : encoder.encodeAll());
  const ways = [recorded, bare(snapshot), bare(snapshot, true), bare(patch)];
  return compare({ hz: 30 } as WorldKind, dir, ways);
}

export async function run({ dir, data }: Context) {
  const { doover, snapshots, patches, mutative, loro } = methods;
  const ways = [doover, snapshots(false), snapshots(true), patches, mutative, loro];
  const kinds = (["Schema", "plain"] as const).flatMap((form): WorldKind[] => [
    ...[100, 1000, 10_000].flatMap((count) => [1, 0.1, 0.01].map((s) => entities(form, count, s))),
    entities(form, 1000, 1, 20),
    ...realWorlds(data, form),
  ]);
  const results = new Map<string, (Cost | undefined)[]>();
  // Once unreported, so that the first world does not pay for compiling what they all use.
  for (const form of ["Schema", "plain"] as const)
    await compare(entities(form, 300, 1, 2), dir, ways);
  for (const kind of [...kinds, grid]) results.set(kind.name, await compare(kind, dir, ways));
  const headline = entities("Schema", 1000, 1);
  const ratio = ([ours, theirs]: (Cost | undefined)[]) => theirs!.us / ours!.us;
  const runs = [results.get(headline.name)!];
  while (runs.length < HEADLINE_RUNS) runs.push(await compare(headline, dir, ways));
  results.set(headline.name, runs.sort((a, b) => ratio(a) - ratio(b))[HEADLINE_RUNS >> 1]);
  const server = await startServer();
  for (let i = 0; i < DEMO_RUNS; i++) results.set("The demo", await compareDemo(server, dir));

  const table = (title: string, key: keyof Cost) => {
    const rows = [...results].map(([name, costs]) => {
      const least = Math.min(...costs.map((cost) => cost?.[key] ?? Infinity));
      const cell = (value?: number) =>
        value === undefined ? "" : value === least ? `**${figure(value)}**` : figure(value);
      return [name, ...COLUMNS.map((_, i) => cell(costs[i]?.[key]))];
    });
    printTable(title, ["world", ...COLUMNS], rows);
  };
  table("CPU per tick, in microseconds", "us");
  table("Bytes per tick", "bytes");
  const what = "CPU per tick, 1,000 moving entities, against snapshots";
  return [atLeast(what, ratio(results.get(headline.name)!), "× less", 20, 40)];
}
