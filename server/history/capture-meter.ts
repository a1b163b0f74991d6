import { activityOf, costliestPaths, type Activity, type PathCost } from "../graph/diagnostics.js";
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

const SUGGESTED_RESTORE_POINT_MS = 250;

/** What would make captures quicker, given how much of the world changes. */
function adviceFor(
  { objects, activeObjects, unchangedPaths }: Activity,
  tickMs: number,
  journal: Journal,
): string {
  const advice: string[] = [];
  const wholeShare = tickMs / SUGGESTED_RESTORE_POINT_MS;
  const share = wholeShare + ((1 - wholeShare) * activeObjects) / objects;
  if (journal.restorePointMs === 0 && share < 0.7) {
    advice.push(
      `Only ${activeObjects} of ${objects} objects are synced or have lately changed: with \`restorePointMs: ${SUGGESTED_RESTORE_POINT_MS}\`, about ${Math.ceil(share * 100)}% as many would be compared.`,
    );
  }
  if (unchangedPaths.length > 0) {
    const paths = JSON.stringify(unchangedPaths.map(({ path }) => path));
    const values = unchangedPaths.reduce((sum, cost) => sum + cost.values, 0);
    advice.push(`If they never change, \`still: ${paths}\` leaves out ${values} values.`);
  }
  return advice.join(" ") || "Freeze, exclude or declare still what rarely changes.";
}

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
    const { journal, meanMs } = this;
    const activity = activityOf(journal);
    this.reporter.log(
      "warn",
      { captureMs: meanMs, tickMs, costliestPaths: costliestPaths(journal), ...activity },
      `Capture takes more than a tenth of the tick: ${meanMs.toFixed(1)} of ${tickMs.toFixed(1)} ms. ${adviceFor(activity, tickMs, journal)}`,
    );
  }
}
