import { DoOverError } from "../../shared/errors.js";
import type { MatchParts } from "../api/assemble.js";
import type { DoOverApi } from "../api/doover-api.js";
import type { Ask } from "../control/run-mode.js";
import type { LibrarySlice } from "../graph/slices.js";
import { clockInForce } from "../time/globals.js";
import type { KnownLibrary } from "./recognize.js";

/** The most ids that are taken in one go while a room is being created. */
const LARGEST_BLOCK = 256;

export const isObject = (value: unknown): value is object => Object(value) === value;

/** The match that a helper serves. A library outlives its rooms, so this does not keep the match alive. */
export class Host {
  private readonly match: WeakRef<MatchParts>;

  constructor(
    doover: DoOverApi,
    private readonly library: KnownLibrary,
  ) {
    const parts = (doover as Partial<DoOverApi> | undefined)?.parts;
    this.expect(parts?.context, "first the room's DoOver plugin, or a Recording");
    this.match = new WeakRef(doover.parts);
    if (doover.parts.context.runtime) return;
    const message = `The plugin has no room yet. Call \`${library.helper}\` from \`onCreate\` on.`;
    throw new DoOverError("wrong_state", message);
  }

  /** For the helper's call, and for what the match itself calls. */
  get parts(): MatchParts {
    return this.match.deref() as MatchParts;
  }

  get ended(): boolean {
    return this.match.deref()?.lifecycle.disposing ?? true;
  }

  /** One of its callbacks is on the stack. */
  get inCallback(): boolean {
    return this.match.deref()?.control.queue.atomic === true;
  }

  /** What is running was started by one of its callbacks. That is known only where globals are captured. */
  get inContinuation(): boolean {
    const [clock, context] = [clockInForce(), this.match.deref()?.context];
    return clock !== undefined && (clock === context?.clock || clock === context?.mode.globals);
  }

  expect(condition: unknown, what: string): void {
    if (condition) return;
    const { helper, line } = this.library;
    throw new DoOverError("bad_argument", `\`${helper}\` takes ${what}: ${line}.`);
  }

  /** Refuses a world that has been recorded without its helper, since those ticks could not be put back. */
  expectUnrecorded(world: object): void {
    if (!this.parts.control.live?.journal.trackers.find(world)) return;
    const message = `This ${this.library.name} world is already being recorded. Call \`${this.library.helper}\` straight after the world is made, or before \`arm\`.`;
    throw new DoOverError("wrong_state", message);
  }

  /** The match's one slice for this library, however many worlds it has. */
  slice<Made extends LibrarySlice>(make: () => Made): Made {
    const { libraries } = this.parts.context.slices;
    if (!libraries.has(this.library.helper)) libraries.set(this.library.helper, make());
    return libraries.get(this.library.helper) as Made;
  }

  /** Lets a match that goes on from a tape make instances of what a module exports. */
  addClasses(module: object): void {
    const { settings } = this.parts.context;
    const classes = Object.values(module).filter((one) => typeof one === "function");
    settings.classes = [...new Set([...settings.classes, ...classes])];
  }

  /**
   * Puts what `work` gives on the tape, as `external` does, so that a replay or a check is given the same.
   * If today's code asks for something that the tape lacks, the answer fails `fits`, and `work` gives it.
   */
  recorded<T>(what: string, work: () => T, fits: (answer: T) => boolean): T {
    const runtime = this.match.deref()?.context.runtime as { ask?: Ask } | undefined;
    if (!runtime?.ask || this.ended) return work();
    let worked = false;
    const answer = runtime.ask(`${this.library.helper}.${what}`, () => ((worked = true), work()));
    return worked || (Array.isArray(answer) && fits(answer as T)) ? (answer as T) : work();
  }

  /** How many ids to take at once, after `taken`. What comes before the first tick has to fit in a tape's header. */
  blockSize(taken: number): number {
    if (this.match.deref()?.control.live) return 1;
    return Math.max(1, Math.min(LARGEST_BLOCK, taken));
  }
}
