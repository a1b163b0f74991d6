import { DoOverError } from "../errors.js";
import type { Marker } from "../protocol.js";
import { foldLabel, nearest } from "../suggest.js";
import type { Part, Timeline } from "../timeline/timeline.js";

/** A tick, a marker's label (the latest of that label), or a match time. */
export type Position = number | string | { timeMs: number };

export interface TakeOption {
  /** A discarded take to read instead of the surviving one. */
  take?: number;
}

/** Some ticks of one take, both ends included. An end that is left out is the tape's. */
export interface TickRange extends TakeOption {
  fromTick?: number;
  toTick?: number;
}

/** The ends of a range, drawn in to the timeline's. They cross when it lies outside. */
export function boundsOf(timeline: Timeline<Part>, range: TickRange): [from: number, to: number] {
  const { fromTick = -Infinity, toTick = Infinity } = range;
  if (typeof fromTick !== "number" || typeof toTick !== "number" || !(fromTick <= toTick)) {
    const message = `Ticks ${fromTick} to ${toTick} are not a range. Give two numbers, the earlier first.`;
    throw new DoOverError("bad_argument", message);
  }
  return [
    Math.max(Math.ceil(fromTick), timeline.parts[0].fromTick),
    Math.min(Math.floor(toTick), timeline.last.toTick),
  ];
}

/** Every `step`th tick of a range that the timeline holds, and the last of each unbroken stretch. */
export function* ticksOf(timeline: Timeline<Part>, range: TickRange, step = 1): Generator<number> {
  if (!Number.isInteger(step) || step < 1) {
    throw new DoOverError("bad_argument", `A step is a whole number of 1 or more, not ${step}.`);
  }
  const [from, to] = boundsOf(timeline, range);
  for (const [first, last] of timeline.stretches()) {
    const end = Math.min(to, last);
    const start = Math.max(from, first);
    for (let tick = start; tick < end; tick += step) yield tick;
    if (start <= end) yield end;
  }
}

const MARKERS_SHOWN = 12;

/** The latest marker with a label, whatever its case. */
export function markerNamed(markers: readonly Marker[], label: string): Marker {
  const folded = foldLabel(label);
  const found = markers.findLast((marker) => foldLabel(marker.label) === folded);
  if (found) return found;
  const labels = new Set(markers.map((marker) => marker.label));
  const shown = [...new Set([...nearest(label, labels, MARKERS_SHOWN), ...labels])];
  const more = shown.length > MARKERS_SHOWN ? ` and ${shown.length - MARKERS_SHOWN} more` : "";
  const advice =
    shown.length > 0
      ? `Markers: ${shown.slice(0, MARKERS_SHOWN).join(", ")}${more}.`
      : "This tape has none.";
  throw new DoOverError("no_marker", `No marker ${JSON.stringify(label.slice(0, 120))}. ${advice}`);
}
