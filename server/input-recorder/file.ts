import { z } from "zod";
import { concatBytes } from "../../shared/bytes.js";
import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { WorldWriter } from "../../shared/playback/world-writer.js";
import type { Tape } from "../../shared/playback/tape.js";
import { jsonText, worldOf } from "./json.js";
import type { RecordedInputs } from "./simulation.js";

type Run = [stepCount: number, droppedTime: number, frames: number];

const RUNS_PER_NOTE = 10_000;
/** MessagePack would lose the sign of a zero, and half of a broken pair of surrogates. */
const NEEDS_TEXT = /-0(?![.\d])|\\ud/;

const count = z.int().min(0);
const SETUP = z.object({
  name: z.string(),
  version: z.union([z.string(), z.number(), z.null()]),
  configuration: z.unknown(),
  seed: z.number(),
  fixedDeltaTime: z.number().positive(),
  snapshotIntervalSteps: count,
  steps: count,
  checksum: count,
});
const RUNS = z.array(z.tuple([count, z.number(), count]));

function runsOf(frames: RecordedInputs["frames"]): Run[] {
  const runs: Run[] = [];
  for (const { stepCount, droppedTime } of frames) {
    const last = runs.at(-1);
    if (last?.[0] === stepCount && last[1] === droppedTime) last[2]++;
    else runs.push([stepCount, droppedTime, 1]);
  }
  return runs;
}

/** A tape whose ticks are steps. It holds the world only at each snapshot. */
export async function writeInputs(recorded: RecordedInputs, id: string): Promise<Uint8Array> {
  const { inputs, frames, snapshots, metadata, ...setup } = recorded;
  const chunks: Uint8Array[] = [];
  const header = { id, kind: "inputs", createdAt: Date.now(), metadata, setup } as const;
  const writer = new WorldWriter(header, (bytes) => chunks.push(bytes));
  for (const { step: tick, state } of snapshots) {
    const timeMs = tick * setup.fixedDeltaTime * 1000;
    await writer.add({ tick, timeMs, deltaMs: undefined, world: worldOf(state), moved: "all" });
  }
  const runs = runsOf(frames);
  for (let i = 0; i < runs.length; i += RUNS_PER_NOTE) {
    const data = runs.slice(i, i + RUNS_PER_NOTE);
    await writer.note({ kind: "input", tick: 0, name: "frames", data });
  }
  for (const { step, payload } of inputs) {
    const text = jsonText(payload, "An input");
    const [name, data] = NEEDS_TEXT.test(text) ? ["json", text] : ["input", payload];
    await writer.note({ kind: "input", tick: step + 1, name, data });
  }
  await writer.end();
  return concatBytes(chunks);
}

export async function readInputs(tape: Tape): Promise<RecordedInputs> {
  const { file, info } = tape;
  const { kind, setup } = file.contents.header;
  if (kind !== "inputs") {
    const message = `Tape ${info.id} is not an InputRecorder's. For a room's, use \`replayRoom\`.`;
    throw new DoOverError("wrong_tape", message);
  }
  const damaged = (what: string): never => {
    throw new DoOverError("damaged", `Tape ${info.id} cannot be replayed: ${what}.`);
  };
  const settings = SETUP.safeParse(setup).data ?? damaged("its setup is not an InputRecorder's");
  if (!info.complete || info.parent || info.firstTick !== 0) damaged("it is not whole");
  const [inputs, frames, snapshots] = [[], [], []] as [object[], object[], object[]];
  for (const [from, to] of file.timeline().stretches()) {
    for (let step = from; step <= to; step++)
      snapshots.push({ step, state: await tape.worldAt(step) });
  }
  const parse = (text: unknown): unknown => {
    try {
      return JSON.parse(String(text));
    } catch {
      return damaged("an input is not JSON");
    }
  };
  for await (const { tick, name, data } of file.notes()) {
    if (name !== "frames")
      inputs.push({ step: tick - 1, payload: name === "json" ? parse(data) : data });
    else {
      for (const [stepCount, droppedTime, times] of RUNS.safeParse(data).data ??
        damaged("its frames are unreadable")) {
        if (frames.length + times > limits.inputFrames) damaged("it has too many frames");
        const frame = { stepCount, droppedTime };
        for (let i = 0; i < times; i++) frames.push(frame);
      }
    }
  }
  return { ...settings, metadata: info.metadata, inputs, frames, snapshots } as RecordedInputs;
}
