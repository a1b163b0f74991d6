import { z } from "zod";
import { DoOverError } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import { checkOptions } from "../control/config/options.js";
import { showValue } from "../replay/describe.js";
import { copyJson } from "./json.js";
import { InputRecording } from "./recording.js";
import {
  checkCount,
  checkSimulation,
  checksumOf,
  type InputSettings,
  type RecordedInputs,
  type Simulation,
} from "./simulation.js";

export interface BeginOptions {
  /** Default 0. */
  seed?: number;
  /** The length of a step, in seconds. Default 1/60. */
  fixedDeltaTime?: number;
  /** Default 600. With 0, only the first snapshot is kept. */
  snapshotIntervalSteps?: number;
  /** JSON that is kept in the tape. */
  metadata?: unknown;
}

const SCHEMA = z.object({
  seed: z.number().default(0),
  fixedDeltaTime: z
    .number()
    .positive()
    .default(1 / 60),
  snapshotIntervalSteps: z.int().min(0).default(600),
  metadata: z.unknown().default(null),
});

type Lists<Snapshot, Input> = {
  [Name in "inputs" | "frames" | "snapshots"]: RecordedInputs<Snapshot, Input>[Name][number][];
};

interface Underway<Snapshot, Input> extends Lists<Snapshot, Input> {
  target: Simulation<Snapshot, Input>;
  settings: InputSettings;
  steps: number;
}

/** Records only the inputs of a deterministic simulation, and a snapshot now and then to seek by. */
export class InputRecorder<Snapshot = unknown, Input = unknown> {
  private underway: Underway<Snapshot, Input> | undefined;

  get state(): "idle" | "recording" {
    return this.underway ? "recording" : "idle";
  }

  /** The four counters are those of the recording that is under way, and 0 when idle. */
  get frameCount(): number {
    return this.underway?.frames.length ?? 0;
  }

  get stepCount(): number {
    return this.underway?.steps ?? 0;
  }

  get inputCount(): number {
    return this.underway?.inputs.length ?? 0;
  }

  get snapshotCount(): number {
    return this.underway?.snapshots.length ?? 0;
  }

  /** Starts from the target as it stands, which is step 0. */
  begin(target: Simulation<Snapshot, Input>, options: BeginOptions = {}): void {
    if (this.underway) {
      const message = "Cannot begin: a recording is under way. Call `end` or `abort` first.";
      throw new DoOverError("wrong_state", message);
    }
    checkSimulation(target);
    const checked = checkOptions<Required<BeginOptions>>(SCHEMA, options, "InputRecorder");
    const { name, version = null, configuration = null } = target;
    const settings = copyJson({ name, version, configuration, ...checked }, "The setup");
    const snapshots = [{ step: 0, state: copyJson(target.snapshot(), "The snapshot", false) }];
    this.underway = { target, settings, steps: 0, inputs: [], frames: [], snapshots };
  }

  /** Notes an input of a step that no recorded frame has run yet. Steps count from 0. */
  recordInput(step: number, payload: Input): void {
    const { inputs, steps } = this.current("record an input");
    checkCount(step, "A step");
    const earliest = Math.max(steps, inputs.at(-1)?.step ?? 0);
    if (step < earliest) {
      const message = `Step ${step} goes backwards: the recording is at step ${earliest}. Record each input before its frame.`;
      throw new DoOverError("bad_argument", message);
    }
    inputs.push({ step, payload: copyJson(payload, `The input of step ${step}`) });
  }

  /** Call it after each frame, with how many steps the frame ran and how many seconds it gave up on. */
  recordFrame(stepCount: number, droppedTime = 0): void {
    const underway = this.current("record a frame");
    checkCount(stepCount, "A frame's step count");
    if (!Number.isFinite(droppedTime) || droppedTime < 0) {
      const message = `Dropped time is 0 seconds or more, and cannot be ${showValue(droppedTime)}.`;
      throw new DoOverError("bad_argument", message);
    }
    if (underway.frames.length === limits.inputFrames)
      throw new DoOverError(
        "limit",
        `A recording holds ${limits.inputFrames} frames. End this one.`,
      );
    const { target, settings, steps: before } = underway;
    const every = settings.snapshotIntervalSteps;
    const step = before + stepCount;
    if (every > 0 && Math.floor(step / every) > Math.floor(before / every))
      underway.snapshots.push({ step, state: copyJson(target.snapshot(), "The snapshot", false) });
    underway.frames.push({ stepCount, droppedTime });
    underway.steps = step;
  }

  /** Ends the recording, and leaves the recorder ready for another. */
  end(): InputRecording<Snapshot, Input> {
    const { target, settings, ...rest } = this.current("end");
    const recording = new InputRecording({ ...settings, ...rest, checksum: checksumOf(target) });
    this.underway = undefined;
    return recording;
  }

  /** Throws away the recording, if there is one. */
  abort(): void {
    this.underway = undefined;
  }

  private current(doing: string): Underway<Snapshot, Input> {
    if (this.underway) return this.underway;
    const message = `Cannot ${doing}: nothing is being recorded. Call \`begin\` first.`;
    throw new DoOverError("wrong_state", message);
  }
}
