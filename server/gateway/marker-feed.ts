import type { Marker, MarkersMessage } from "../../shared/protocol.js";

/** Tells one client of each marker once. */
export class MarkerFeed {
  private sent: readonly Marker[] | undefined;

  /** What turns the list that was last sent into `markers`, if they differ. A marker is never changed in place. */
  next(markers: readonly Marker[]): MarkersMessage | undefined {
    if (markers === this.sent) return undefined;
    const old = this.sent ?? [];
    this.sent = markers;
    const from = Math.max(0, old.indexOf(markers[0]));
    let head = 0;
    while (head < markers.length && markers[head] === old[from + head]) head++;
    let tail = 0;
    while (head + tail < markers.length && markers.at(-1 - tail) === old.at(-1 - tail)) tail++;
    return { from, to: from + head, added: markers.slice(head, markers.length - tail), tail };
  }
}
