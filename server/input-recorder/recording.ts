import { DoOverError } from "../../shared/errors.js";
import type { TapeSource } from "../../shared/tape/sources.js";
import { Tape, openTape } from "../../shared/playback/tape.js";
import { lastWhere } from "../../shared/timeline/timeline.js";
import { diffValues } from "../../shared/world/diff.js";
import { formatPath } from "../../shared/world/path.js";
import type { TapeStore } from "../stores/store.js";
import { newTapeId } from "../stores/tape-id.js";
import { readInputs, writeInputs } from "./file.js";
import { copyJson, deepFreeze } from "./json.js";
import { checkCount, checkSimulation, checksumOf } from "./simulation.js";
import type { RecordedInputs, Simulation } from "./simulation.js";

export interface InputReplayResult {
  steps: number;
  /** The target's at the end, and whether that and every snapshot were as recorded. */
  checksum: number;
  matches: boolean;
  /** The first snapshot that differs. */
  divergence: { step: number; path: string; recorded: unknown; replayed: unknown } | null;
  /** Says so if the target's version or configuration is not the recorded one. */
  notes: string[];
}

/** What an `InputRecorder` made. It is frozen all the way down. */
export class InputRecording<Snapshot = unknown, Input = unknown> implements RecordedInputs<
  Snapshot,
  Input
> {
  declare readonly name: string;
  declare readonly version: string | number | null;
  declare readonly configuration: unknown;
  declare readonly seed: number;
  declare readonly fixedDeltaTime: number;
  declare readonly snapshotIntervalSteps: number;
  declare readonly metadata: unknown;
  declare readonly steps: number;
  declare readonly checksum: number;
  declare readonly inputs: RecordedInputs<Snapshot, Input>["inputs"];
  declare readonly frames: RecordedInputs["frames"];
  declare readonly snapshots: RecordedInputs<Snapshot, Input>["snapshots"];

  /** @internal */
  constructor(recorded: RecordedInputs<Snapshot, Input>) {
    deepFreeze(Object.assign(this, recorded));
  }

  /** Reads one that was saved. */
  static async open<Snapshot = unknown, Input = unknown>(
    source: Tape | TapeSource,
  ): Promise<InputRecording<Snapshot, Input>> {
    const recorded = await readInputs(source instanceof Tape ? source : await openTape(source));
    return new InputRecording(recorded as RecordedInputs<Snapshot, Input>);
  }

  /** The bytes of a tape. */
  toBytes(): Promise<Uint8Array> {
    return writeInputs(this, newTapeId(Date.now()));
  }

  /** Saves it as a new tape, and resolves with the tape's id once that is safe. */
  async save(store: TapeStore): Promise<string> {
    if (typeof store?.create !== "function") {
      const message = '`save` needs a store, such as `new FileTapeStore("tapes")`.';
      throw new DoOverError("bad_argument", message);
    }
    const id = newTapeId(Date.now());
    const bytes = await writeInputs(this, id);
    const sink = await store.create(id);
    try {
      await sink.write(0, bytes);
      await sink.close();
    } catch (error) {
      sink.abandon?.();
      throw error;
    }
    return id;
  }

  /** Runs every step from the first snapshot, and checks the later snapshots and the checksum. */
  replay(target: Simulation<Snapshot, Input>): InputReplayResult {
    this.checkTarget(target);
    let divergence: InputReplayResult["divergence"] = null;
    let at = 0;
    target.restore(structuredClone(this.snapshots[0].state));
    for (const { step, state } of this.snapshots) {
      this.run(target, at, (at = step));
      const [change] = diffValues(state, copyJson(target.snapshot(), "The snapshot", false));
      if (!change) continue;
      divergence = {
        step,
        path: formatPath(change.path),
        recorded: change.from,
        replayed: change.to,
      };
      break;
    }
    this.run(target, at, this.steps);
    const checksum = checksumOf(target);
    const notes = (["version", "configuration"] as const)
      .filter(
        (key) => diffValues(this[key], copyJson(target[key] ?? null, `The ${key}`)).length > 0,
      )
      .map((key) => `The target's ${key} is not the recorded one.`);
    const matches = !divergence && checksum === this.checksum;
    return { steps: this.steps, checksum, matches, divergence, notes };
  }

  /** Puts the target as it was after this many steps, from the last snapshot before there. */
  seek(target: Simulation<Snapshot, Input>, step: number): void {
    this.checkTarget(target);
    checkCount(step, "A step");
    if (step > this.steps)
      throw new DoOverError("no_tick", `There is no step ${step}. Steps: 0 to ${this.steps}.`);
    const from = this.snapshots[lastWhere(this.snapshots, (snapshot) => snapshot.step <= step)];
    target.restore(structuredClone(from.state));
    this.run(target, from.step, step);
  }

  private run(target: Simulation<Snapshot, Input>, from: number, to: number): void {
    const { inputs, fixedDeltaTime, seed } = this;
    let next = lastWhere(inputs, (input) => input.step < from) + 1;
    for (let step = from; step < to; step++) {
      const payloads: Input[] = [];
      while (inputs[next]?.step === step) payloads.push(structuredClone(inputs[next++].payload));
      target.step(payloads, { step, fixedDeltaTime, seed });
    }
  }

  private checkTarget(target: Simulation<Snapshot, Input>): void {
    checkSimulation(target);
    if (target.name === this.name) return;
    const message = `This recording is of "${this.name}", and the target is "${target.name}".`;
    throw new DoOverError("wrong_tape", message);
  }
}
