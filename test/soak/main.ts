import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { loadavg, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Server, type Client } from "@colyseus/core";
import { WebSocketTransport } from "@colyseus/ws-transport";
import { FileTapeStore } from "doover";
import { openTape } from "doover/tape";
import { arenaWith } from "../../server/demo/arena.js";
import { toByteSource } from "../../shared/tape/sources.js";
import { verifyTape } from "../../shared/tape/verify.js";
import { until } from "../support/rooms.js";
import { heldMiB, openHandles, percentile, watchTimers } from "./watch.js";

const WINDOW_SECONDS = 20;
const TICK_MS = 1000 / 30;
const SAMPLES = 40;
/** A tape's index, which grows with the match, is in memory until the tape is closed. */
const FLAT = 1.1;
/** On a busy machine, Colyseus would give up on seats and sockets before it got round to them. */
const PATIENCE_SECONDS = 120;
const FLOOD_ROUNDS = 3;
const FLOOD_MS = 3000;

const { values } = parseArgs({
  options: {
    minutes: { type: "string", default: "20" },
    rooms: { type: "string", default: "100" },
  },
});
const [minutes, rooms] = [Number(values.minutes), Number(values.rooms)];
if (!(minutes > 0 && minutes < Infinity && Number.isInteger(rooms) && rooms > 0)) {
  console.error("Give numbers above 0: npm run soak -- --minutes 20 --rooms 100");
  process.exit(2);
}

process.env.DOOVER_LOG_LEVEL ??= "error";
const folder = mkdtempSync(join(tmpdir(), "doover-soak-"));
const pendingTimers = watchTimers();
const made: WeakRef<object>[] = [];
const visited = new WeakSet<object>();
const errors: string[] = [];
const tally = { steps: 0, open: 0, joined: 0 };
const watched = { roomId: "", lastAt: 0, gapsMs: [] as number[] };
const failures: string[] = [];

function check(passed: boolean, finding: string) {
  console.log(`${passed ? "ok    " : "FAILED"} ${finding}`);
  if (!passed) failures.push(finding);
}

const store = new FileTapeStore(folder);
class Soaked extends arenaWith({ store, windowSeconds: WINDOW_SECONDS, resumeCountdownMs: 300 }) {
  override seatReservationTimeout = PATIENCE_SECONDS;

  override onCreate(options: unknown) {
    super.onCreate(options);
    made.push(new WeakRef(this));
    tally.open++;
    this.plugins.doover.on("error", ({ code, message }) => errors.push(`${code}: ${message}`));
  }

  override onJoin(client: Client, options: unknown) {
    super.onJoin(client, options);
    visited.add(this);
  }

  override step(dt: number) {
    super.step(dt);
    tally.steps++;
    if (this.roomId !== watched.roomId) return;
    const now = performance.now();
    if (watched.lastAt) watched.gapsMs.push(now - watched.lastAt);
    watched.lastAt = now;
  }

  onDispose() {
    // A room that nobody joined leaves no tape.
    if (visited.has(this)) tally.joined++;
    tally.open--;
  }
}

const transport = new WebSocketTransport({ pingInterval: PATIENCE_SECONDS * 1000 });
const server = new Server({ transport, greet: false, gracefullyShutdown: false });
await server.listen(0, "127.0.0.1");
const url = `http://127.0.0.1:${(transport.server!.address() as AddressInfo).port}`;
server.define("arena", Soaked);
const clients = fork(new URL("clients.ts", import.meta.url), [url]);
clients.on("exit", (code) => code === 0 || process.exit(1));
const answer = async () => (await once(clients, "message"))[0][0];
const ask = (...job: (string | number)[]) => (clients.send(job), answer());
await answer();

async function everyoneLeaves() {
  await ask("leave");
  await until(() => tally.open === 0, 120_000);
}

/** Quiet and flooded spells take turns, so that other work on the machine weighs on both alike. */
async function flood() {
  watched.roomId = await ask("pair");
  const [quiet, flooded]: number[][] = [[], []];
  const total = { sent: 0, answered: 0 };
  await sleep(FLOOD_MS);
  for (let round = 0; round < FLOOD_ROUNDS; round++) {
    watched.gapsMs = quiet;
    await sleep(FLOOD_MS);
    watched.gapsMs = flooded;
    const flooding = ask("flood", FLOOD_MS);
    await sleep(FLOOD_MS);
    watched.gapsMs = [];
    const { sent, answered } = await flooding;
    Object.assign(total, { sent: total.sent + sent, answered: total.answered + answered });
  }
  await everyoneLeaves();
  const [before, during] = [quiet, flooded].map((gaps) => ({
    rate: (1000 * gaps.length) / gaps.reduce((sum, gap) => sum + gap),
    gapMs: percentile(gaps, 0.99),
  }));
  const show = ({ rate, gapMs }: typeof before) =>
    `${rate.toFixed(1)} ticks/s, 99% within ${gapMs.toFixed(0)} ms`;
  console.log(`       flood: ${total.answered} of ${total.sent} answered before the flooder left`);
  check(
    during.rate > before.rate * 0.97 && during.gapMs < before.gapMs + TICK_MS,
    `another room: ${show(before)} without the flood; ${show(during)} with it`,
  );
}

async function play() {
  const forMs = minutes * 60_000;
  const [began, cpu, firstStep] = [performance.now(), process.cpuUsage(), tally.steps];
  const playing = ask("play", rooms, forMs);
  const held: number[] = [];
  const rates: number[] = [];
  for (let sample = 1; sample <= SAMPLES; sample++) {
    const [at, steps] = [performance.now(), tally.steps];
    await sleep(Math.max(100, began + (forMs * sample) / SAMPLES - at));
    rates.push(((tally.steps - steps) * 1000) / (performance.now() - at) / rooms);
    const timers = pendingTimers().length;
    held.push(await heldMiB());
    console.log(
      `${((performance.now() - began) / 1000).toFixed(0).padStart(6)} s: ${tally.open} rooms,`,
      `${rates.at(-1)!.toFixed(1)} ticks/s each, ${held.at(-1)!.toFixed(1)} MiB, ${timers} timers,`,
      `${openHandles()} handles, load ${loadavg()[0].toFixed(1)}`,
    );
  }
  const counts = await playing;
  const { user, system } = process.cpuUsage(cpu);
  const steps = tally.steps - firstStep;
  await everyoneLeaves();
  console.log(
    `       ${steps} ticks, ${((user + system) / steps).toFixed(0)} µs of CPU each.`,
    `Ticks/s in a room, of 30 less its pauses: median ${percentile(rates, 0.5).toFixed(1)}`,
  );
  const odd = Object.keys(counts).filter((name) => name.startsWith("!"));
  check(odd.length === 0 && counts.commit > 0, `clients: ${JSON.stringify(counts)}`);
  // The first quarter is for the windows to fill.
  const quarter = (n: number) =>
    percentile(held.slice((SAMPLES * (n - 1)) / 4, (SAMPLES * n) / 4), 0.5);
  const quarters = [2, 3, 4].map((n) => quarter(n).toFixed(1)).join(", ");
  if (forMs / 4 < WINDOW_SECONDS * 2000) console.log("       too short to judge memory");
  else check(quarter(4) < quarter(2) * FLAT, `memory in the last three quarters: ${quarters} MiB`);
}

async function verifyTapes() {
  const names = readdirSync(folder).filter((name) => name.endsWith(".tape"));
  // A room has a tape for each game that is played in it.
  const taped = new Set<unknown>();
  let [sound, ticks, bytes] = [0, 0, 0];
  for (const name of names) {
    const source = await toByteSource(join(folder, name));
    const report = await verifyTape(source);
    const { complete, roomId } = (await openTape(join(folder, name))).info;
    taped.add(roomId);
    if (report.ok && complete && report.lost.length === 0) sound++;
    else console.log(name, report);
    ticks += report.ticks;
    bytes += source.size;
  }
  check(
    sound === names.length && taped.size >= tally.joined,
    `${sound} of ${names.length} tapes sound, from ${tally.joined} rooms: ${ticks} ticks, ${(bytes / 2 ** 20).toFixed(0)} MiB`,
  );
}

const before = { handles: openHandles(), timers: pendingTimers().length, miB: await heldMiB() };
await flood();
await play();
// Tapes close after `onDispose`, and idle HTTP connections after 5 s.
const isClean = () => openHandles() <= before.handles && pendingTimers().length <= before.timers;
await until(isClean, 60_000).catch(() => console.log(pendingTimers()));
check(openHandles() <= before.handles, `handles: ${before.handles} before, ${openHandles()} after`);
const timers = pendingTimers().length;
check(timers <= before.timers, `timers: ${before.timers} before, ${timers} after`);
const afterMiB = await heldMiB(4);
const kept = made.filter((room) => room.deref()).length;
check(
  kept === 0,
  `${kept} of ${made.length} rooms still in memory; ${before.miB.toFixed(1)} MiB before, ${afterMiB.toFixed(1)} after`,
);
check(
  errors.length === 0,
  `${errors.length} errors ${[...new Set(errors)].slice(0, 5).join("\n")}`,
);
clients.disconnect();
await server.gracefullyShutdown(false);
await verifyTapes();
if (failures.length === 0) rmSync(folder, { recursive: true });
else console.log(`The tapes are in ${folder}.`);
process.exitCode = failures.length > 0 ? 1 : 0;
