import { Decoder, Encoder } from "@colyseus/schema";
import { openTape } from "doover/tape";
import { armed, cpuOf, median, mustEqual, saveAndProve, seeded, turn } from "../measure.js";
import "../methods.js";
import { atLeast, atMost, printTable } from "../report.js";
import type { Context } from "../section.js";
import { Field, copyOf, entities, type WorldKind } from "../worlds.js";

const SEEKS = 61;
const KEYFRAME_TICKS = 300;

/** Records a world, and keeps its state at some random ticks. */
async function record(kind: WorldKind, ticks: number, dir: string, each?: (state: any) => void) {
  const random = seeded(11);
  const wanted = Array.from({ length: SEEKS }, () => 1 + Math.floor(random() * ticks));
  const isWanted = new Set(wanted);
  const states = new Map<number, unknown>();
  const { state, step } = kind.make();
  const recording = await armed(state, dir);
  each?.(state);
  for (let tick = 1; tick <= ticks; tick++) {
    step(state);
    recording.capture(1000 / kind.hz);
    each?.(state);
    if (isWanted.has(tick)) states.set(tick, copyOf(state));
    if (tick % 30 === 0) await turn();
  }
  return { ...(await saveAndProve(recording, dir, states)), wanted, states };
}

/** Opens the file afresh, so that nothing is cached, and reads one tick. */
async function coldSeek(path: string, tick: number) {
  let tape: any;
  const open = await cpuOf(async () => (tape = await openTape(path)));
  return { open, seek: await cpuOf(() => tape.stateAt(tick)) };
}

async function againstPatches(dir: string) {
  const keyframes: Buffer[] = [];
  const patches: Buffer[] = [];
  let encoder: Encoder;
  const { path, wanted, states } = await record(entities("Schema", 1000, 1), 1800, dir, (state) => {
    encoder ??= new Encoder(state);
    if (patches.length % KEYFRAME_TICKS === 0) keyframes.push(Buffer.from(encoder.encodeAll()));
    patches.push(Buffer.from(encoder.encode()));
    encoder.discardChanges();
  });
  const ours = [];
  for (const tick of wanted) ours.push(await coldSeek(path, tick));
  const theirs = [];
  for (const tick of wanted) {
    const decoder = new Decoder(new Field());
    const replay = () => {
      decoder.decode(keyframes[Math.floor(tick / KEYFRAME_TICKS)]);
      for (let at = tick - (tick % KEYFRAME_TICKS) + 1; at <= tick; at++)
        decoder.decode(patches[at]);
    };
    theirs.push(await cpuOf(replay));
    mustEqual(decoder.state.toJSON(), states.get(tick), `tick ${tick} of the patches`);
  }
  return { ours, theirs };
}

async function byLength(dir: string) {
  const kind = { ...entities("plain", 20, 1), hz: 20 };
  const [minute, hours] = [await record(kind, 1200, dir), await record(kind, 720_000, dir)];
  const [short, long] = [[], []] as { open: number; seek: number }[][];
  for (let i = 0; i < SEEKS * 3; i++) {
    short.push(await coldSeek(minute.path, minute.wanted[i % SEEKS]));
    long.push(await coldSeek(hours.path, hours.wanted[i % SEEKS]));
  }
  return { short, long };
}

export async function run({ dir }: Context) {
  const { ours, theirs } = await againstPatches(dir);
  const { short, long } = await byLength(dir);
  const seekOf = (samples: { seek: number }[]) => median(samples.map(({ seek }) => seek));
  const row = (name: string, samples: typeof ours) => [
    name,
    median(samples.map(({ open }) => open)),
    seekOf(samples),
  ];
  printTable(
    "Cold seeks, in microseconds",
    ["tape", "open", "seek"],
    [
      row("1,000 moving entities", ours),
      ["The same, as a keyframe and Colyseus patches", "", median(theirs)],
      row("20 moving entities at 20 Hz, 1 minute", short),
      row("The same, 10 hours", long),
    ],
  );
  return [
    atLeast(
      "Cold seek, against a keyframe and patch replay",
      median(theirs) / seekOf(ours),
      "× faster",
      8,
      20,
    ),
    atMost(
      "Seek in a 10-hour tape, against a 1-minute one",
      seekOf(long) / seekOf(short),
      "×",
      2,
      1.1,
    ),
  ];
}
