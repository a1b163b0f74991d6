import { setTimeout as sleep } from "node:timers/promises";
import { pack } from "msgpackr";
import { startServer } from "../../support/rooms.js";
import { cpuOf, median, percentile, saveAndProve, timed } from "../measure.js";
import { output } from "../methods.js";
import { atLeast, atMost, printTable } from "../report.js";
import { bareRoom, recordedRoom, startPlayers } from "../rooms.js";
import type { Context } from "../section.js";
import { entities } from "../worlds.js";

/** One segment, so that every round seals once. */
const ROUND_MS = 4500;
const ROUNDS = 4;

export async function run({ dir }: Context) {
  // On a busy machine a room drops ticks, so they are counted.
  let ticks = 0;
  const moving = entities("Schema", 1000, 1);
  const make = () => {
    const { state, step } = moving.make();
    return { state, step: () => (ticks++, step(state)) };
  };
  const kind = { ...moving, make };
  const server = await startServer();
  const players = startPlayers(server.url);
  const holds = { doover: [] as number[], snapshots: [] as number[] };
  const out = output(dir);
  const snapshot = timed((state) => out.add(pack(state.toJSON())), holds.snapshots);

  /** A room with one client, which runs in real time only while it is measured. */
  const open = async (RoomClass: unknown) => {
    const { room, doover } = await server.create(RoomClass);
    const { _onTimeout: fire, _repeat: intervalMs } = room._simulationInterval;
    const { patchRate } = room;
    await players.join([room.roomId]);
    clearInterval(room._simulationInterval);
    room.patchRate = null;
    const wall = room.clock.now.bind(room.clock);
    let [stoppedAt, lostMs] = [wall(), 0];
    room.clock.now = () => wall() - lostMs;
    const play = async (ms: number) => {
      lostMs += wall() - stoppedAt;
      ticks = 0;
      room.patchRate = patchRate;
      const timer = setInterval(fire, intervalMs);
      const us = await cpuOf(() => sleep(ms).then(out.flush));
      clearInterval(timer);
      room.patchRate = null;
      stoppedAt = wall();
      return us / ticks;
    };
    return { room, doover, play };
  };
  const bare = await open(bareRoom(kind));
  const theirs = await open(bareRoom(kind, snapshot));
  const ours = await open(recordedRoom(kind, dir));
  const { lifecycle, machine } = ours.doover.controller;
  const { pipeline } = machine.session.recorder;
  lifecycle.capture = timed(lifecycle.capture.bind(lifecycle), holds.doover);
  pipeline.step = timed(pipeline.step.bind(pipeline), holds.doover);

  const cpu = { bare: [] as number[], doover: [] as number[], snapshots: [] as number[] };
  const states = new Map();
  for (let round = -1; round < ROUNDS; round++) {
    if (round === 0) for (const list of [holds, cpu].flatMap(Object.values)) list.length = 0;
    cpu.bare.push(await bare.play(1000));
    cpu.snapshots.push(await theirs.play(500));
    states.set(ours.doover.status().headTick, ours.room.state.toJSON());
    cpu.doover.push(await ours.play(ROUND_MS));
  }
  states.set(ours.doover.status().headTick, ours.room.state.toJSON());
  await saveAndProve(ours.doover, dir, states);
  players.stop();

  const added = (way: keyof typeof holds) => median(cpu[way]) - median(cpu.bare);
  const row = (name: string, way: keyof typeof holds) => [
    name,
    median(cpu[way]),
    added(way),
    median(holds[way]),
    percentile(holds[way], 0.999),
  ];
  printTable(
    "A live 60 Hz room of 1,000 moving entities, in microseconds",
    ["recorded by", "process CPU per tick", "added", "median hold", "99.9th percentile hold"],
    [
      ["nothing", median(cpu.bare), "", "", ""],
      row("DoOver", "doover"),
      row("snapshots", "snapshots"),
    ],
  );
  const hold = percentile(holds.doover, 0.999) / median(holds.snapshots);
  return [
    atLeast(
      "The same, as process CPU in a live 60 Hz room",
      added("snapshots") / added("doover"),
      "× less",
      15,
      40,
    ),
    atMost(
      "Longest hold of the event loop there (99.9th percentile)",
      hold,
      " of a snapshot",
      1,
      0.2,
    ),
  ];
}
