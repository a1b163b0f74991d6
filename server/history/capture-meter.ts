import { costliestPaths, type PathCost } from "../graph/diagnostics.js";
import type { Journal } from "../graph/journal.js";
import type { Log } from "./context.js";

/** What recording costs. */
export interface Stats {
  /** The mean time of one capture, over about the last hundred. */
  captureMs: number;
  /** Objects in the world. */
  objects: number;
  /** Memory held for rewinding, with an estimate for removed objects. */
  windowBytes: number;
  tapeBytes: number;
  /** Where the values that are compared each tick lie, most first. */
  costliestPaths: PathCost[];
}

/** Also how many captures pass before a warning: the first ones run uncompiled. */
const SPAN = 100;
const WARNING_SHARE = 0.1;
/** Reading the clock makes garbage, so an idle world's captures are timed only now and then. */
const IDLE_SAMPLING = 32;

/** Times captures, and warns once when they take more than a tenth of the tick. */
export class CaptureMeter {
  meanMs = 0;
  private count = 0;
  /** Slow captures less quick ones, so that a pause for garbage collection does not count for much. */
  private slow = 0;
  private warned = false;
  private idleTicks = 0;

  constructor(
    private readonly reporter: Log,
    private readonly journal: Journal,
  ) {}

  /** Whether the capture that is about to start should be timed. */
  wantsSample(): boolean {
    this.idleTicks = this.journal.idle ? this.idleTicks + 1 : 0;
    const routine = this.idleTicks > SPAN && (this.warned || this.slow === 0);
    return !routine || this.idleTicks % IDLE_SAMPLING === 0;
  }

  /** `tickMs` is 0 where ticks have no fixed pace. */
  add(captureMs: number, tickMs: number): void {
    this.meanMs += (captureMs - this.meanMs) / Math.min(++this.count, SPAN);
    if (this.warned || tickMs === 0) return;
    this.slow = Math.max(0, this.slow + (captureMs > tickMs * WARNING_SHARE ? 1 : -1));
    if (this.slow < SPAN / 4) return;
    this.warned = true;
    this.reporter.log(
      "warn",
      { captureMs: this.meanMs, tickMs, costliestPaths: costliestPaths(this.journal) },
      "Capture takes more than a tenth of the tick. Freeze, exclude or declare still what rarely changes.",
    );
  }
}
