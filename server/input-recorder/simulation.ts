import { DoOverError } from "../../shared/errors.js";
import { hashText } from "../../shared/world/checksum.js";
import { showValue } from "../replay/describe.js";
import { jsonText } from "./json.js";

/** A deterministic simulation: the same snapshot and inputs always give the same result. */
export interface Simulation<Snapshot = unknown, Input = unknown> {
  readonly name: string;
  readonly version?: string | number;
  /** JSON. */
  readonly configuration?: unknown;
  /** All of its state, its random generator's included, as JSON. */
  snapshot(): Snapshot;
  restore(snapshot: Snapshot): void;
  /** Runs one step with the inputs that were recorded for it. `step` counts from 0. */
  step(inputs: Input[], context: { step: number; fixedDeltaTime: number; seed: number }): void;
  /** By default, a hash of its snapshot. */
  checksum?(): number;
}

/** How a recording was made. */
export interface InputSettings {
  name: string;
  version: string | number | null;
  configuration: unknown;
  seed: number;
  /** In seconds. */
  fixedDeltaTime: number;
  snapshotIntervalSteps: number;
  metadata: unknown;
}

export interface RecordedInputs<Snapshot = unknown, Input = unknown> extends InputSettings {
  steps: number;
  /** Of the simulation after its last step: a uint32. */
  checksum: number;
  inputs: readonly { readonly step: number; readonly payload: Input }[];
  frames: readonly { readonly stepCount: number; readonly droppedTime: number }[];
  /** Each holds the state after `step` steps. The first is at 0. */
  snapshots: readonly { readonly step: number; readonly state: Snapshot }[];
}

export function checkSimulation(target: Simulation): void {
  const methods = ["snapshot", "restore", "step"];
  const lacks = methods.filter((name) => typeof Object(target)[name] !== "function");
  if (typeof target?.name !== "string") lacks.unshift("name");
  if (lacks.length === 0) return;
  const message = `A target needs a name, and snapshot, restore and step methods. This one lacks ${lacks.join(", ")}.`;
  throw new DoOverError("bad_argument", message);
}

export function checksumOf(target: Simulation): number {
  const sum = target.checksum?.() ?? hashText(jsonText(target.snapshot(), "The snapshot"));
  if (Number.isInteger(sum)) return sum >>> 0;
  throw new DoOverError("bad_argument", `A checksum is a whole number, not ${showValue(sum)}.`);
}

export function checkCount(value: number, what: string): void {
  if (Number.isSafeInteger(value) && value >= 0) return;
  const message = `${what} is a whole number, 0 or more, and cannot be ${showValue(value)}.`;
  throw new DoOverError("bad_argument", message);
}
