import assert from "node:assert/strict";

/** After a whole scan: the journal has just what its root leads to, and has counted every link. */
export function assertTidy(recording: any) {
  const { root, trackers } = recording.parts.control.live.journal;
  const holders = new Map<any, number>([[root, 0]]);
  for (const tracker of holders.keys()) {
    for (const child of tracker.children()) holders.set(child, (holders.get(child) ?? 0) + 1);
  }
  assert.equal(trackers.live.size, holders.size);
  for (const [tracker, count] of holders) {
    assert(trackers.live.has(tracker));
    assert.equal(tracker.holders, count);
  }
}
