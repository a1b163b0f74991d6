import { limits } from "../limits.js";
import type { Segment } from "./segment.js";

/** The most recently used decoded segments, within a bound on memory. */
export class SegmentCache<Key> {
  private readonly segments = new Map<Key, Segment>();
  private bytes = 0;

  get(key: Key): Segment | undefined {
    const segment = this.segments.get(key);
    if (segment && this.segments.delete(key)) this.segments.set(key, segment);
    return segment;
  }

  add(key: Key, segment: Segment): Segment {
    this.bytes += segment.byteLength - (this.segments.get(key)?.byteLength ?? 0);
    this.segments.set(key, segment);
    for (const [oldest, { byteLength }] of this.segments) {
      if (this.bytes <= limits.cacheBytes || oldest === key) break;
      this.segments.delete(oldest);
      this.bytes -= byteLength;
    }
    return segment;
  }

  clear(): void {
    this.segments.clear();
    this.bytes = 0;
  }
}
