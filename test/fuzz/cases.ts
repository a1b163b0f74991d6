// Runs in a process of its own, under a cap on memory. It names each case before it begins it.
import { writeSync } from "node:fs";
import { encodeGhost, GhostRecorder } from "doover/tape";
import { checkCommand, parseCommand } from "../../shared/commands.js";
import { simulate, stepsOf } from "../simulation/run.js";
import { seeded } from "../support/random.js";
import { BOMBS } from "./bombs.js";
import { busyTape } from "./busy-room.js";
import { listThroughSpoiledIndex, storeTape } from "./catalog.js";
import { TAPE_TARGETS, oddCommand, spoilBytes, spoilTape } from "./mutations.js";
import { attempt, outcomes, readGhost, readTape } from "./readers.js";
import { rewriteGhost, takeApart } from "./records.js";

const COMMANDS_PER_CASE = 20;
const TARGETS = [...TAPE_TARGETS, "ghost", "command", "catalog"];
const [firstSeed, count, withBombs] = process.argv.slice(2).map(Number);
const say = (message: object) => writeSync(1, `${JSON.stringify(message)}\n`);

const busy = await busyTape();

/** Short matches of the simulation, with views, takes, markers, events and inputs. */
async function soundTapes() {
  const tapes: Uint8Array[] = [];
  for (let seed = 0; tapes.length < 3; seed++) {
    const failure = await simulate(seed, stepsOf(seed).slice(0, 70), tapes);
    if (failure) throw failure.error;
  }
  // Twice, as it alone has so much of the format.
  return Promise.all([...tapes, busy, busy].map(takeApart));
}

function soundGhost() {
  const recorder = new GhostRecorder();
  for (let i = 0; i < 30; i++) {
    recorder.record(i === 9 ? null : { position: [i, Math.sin(i)], rotation: [i / 9] }, i * 200, i);
  }
  return encodeGhost({
    ...recorder.finish(),
    label: "lap",
    metadata: { best: [1.5, new Date(0)] },
  });
}

const [tapes, ghost] = [await soundTapes(), soundGhost()];

async function fuzz(target: string, seed: number) {
  const random = seeded(seed);
  if (target === "ghost") return readGhost(rewriteGhost(ghost, (body) => spoilBytes(body, random)));
  if (target === "catalog") return listThroughSpoiledIndex(busy, random);
  if (target !== "command") {
    const spoiled = spoilTape(random.pick(tapes), target, random);
    if (random.chance(0.3)) await storeTape(spoiled, random);
    return readTape(spoiled, random);
  }
  for (let i = 0; i < COMMANDS_PER_CASE; i++) {
    const command = await attempt(() => parseCommand(oddCommand(random)));
    if (command) await attempt(() => checkCommand(command.name, [oddCommand(random)]));
  }
}

let slowest = { name: "", cpuMs: 0 };

async function run(name: string, work: () => Promise<unknown>) {
  say({ name });
  const before = process.cpuUsage();
  await work().catch((error) => say({ fault: `${name}: ${error.stack}` }));
  const cpuMs = Math.round(process.cpuUsage(before).user / 1000);
  if (cpuMs > slowest.cpuMs) slowest = { name, cpuMs };
}

for (let seed = firstSeed; seed < firstSeed + count; seed++) {
  const target = TARGETS[seed % TARGETS.length];
  await run(`seed ${seed} (${target})`, () => fuzz(target, seed));
}
for (const [name, make] of withBombs ? Object.entries(BOMBS) : []) {
  await run(name, () => readTape(make(tapes[0])));
}
say({ outcomes, slowest, peakMiB: Math.round(process.resourceUsage().maxRSS / 1024) });
