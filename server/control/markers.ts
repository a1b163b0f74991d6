import { DoOverError } from "../../shared/errors.js";
import type { Marker } from "../../shared/protocol.js";
import { foldLabel, nearest } from "../../shared/suggest.js";

const MOST_LISTED = 12;

/** The latest marker with a label, in any letter case. `markers` are in order of tick. */
export function findMarker(markers: readonly Marker[], label: string): Marker | undefined {
  const wanted = foldLabel(label);
  return markers.findLast((marker) => foldLabel(marker.label) === wanted);
}

export function noSuchMarker(markers: readonly Marker[], label: string): DoOverError {
  const labels = [...new Set(markers.map((marker) => marker.label))];
  const [near] = nearest(label, labels);
  const listed =
    labels.length > 0
      ? `Markers: ${labels.slice(-MOST_LISTED).join(", ")}.`
      : "There are none yet. Set one with `mark`.";
  return new DoOverError(
    "no_marker",
    `No marker "${label}". ${near ? `Did you mean "${near}"? ` : ""}${listed}`,
  );
}

/** Of two that are equally near, the later. */
export function nearestMarker(markers: readonly Marker[], tick: number): Marker | undefined {
  const distance = (marker: Marker): number => Math.abs(marker.tick - tick);
  return markers.reduce<Marker | undefined>(
    (best, marker) => (best && distance(best) < distance(marker) ? best : marker),
    undefined,
  );
}
