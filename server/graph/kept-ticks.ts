import { lastWhere } from "../../shared/timeline/timeline.js";

/**
 * The ticks that keep their replaced objects when the window is thinned. Before `thinnedUntil`, only these
 * can be committed.
 */
export class KeptTicks {
  /** `ticks` are in order. The first is where the journal began: earlier ticks are never thinned. */
  constructor(
    private readonly ticks: number[] = [],
    public thinnedUntil = 0,
  ) {}

  get last(): number {
    return this.ticks[this.ticks.length - 1] ?? 0;
  }

  /** False if it is safe already, or has been thinned out. */
  add(tick: number): boolean {
    const at = this.indexUntil(tick);
    if (this.ticks[at] === tick || tick < this.ticks[0] || tick < this.thinnedUntil) return false;
    this.ticks.splice(at + 1, 0, tick);
    return true;
  }

  /** The last tick up to this one that can be committed. */
  before(tick: number): number {
    return tick < this.thinnedUntil ? (this.ticks[this.indexUntil(tick)] ?? tick) : tick;
  }

  /** The first from this tick on. */
  after(tick: number): number {
    if (this.before(tick) === tick) return tick;
    return Math.min(this.ticks[this.indexUntil(tick) + 1] ?? Infinity, this.thinnedUntil);
  }

  /** A copy, for a history that has been cut at a tick. */
  until(tick: number): KeptTicks {
    const ticks = this.ticks.slice(0, this.indexUntil(tick) + 1);
    return new KeptTicks(ticks, Math.min(this.thinnedUntil, tick));
  }

  forgetBefore(tick: number): void {
    if (this.ticks[1] <= tick) this.ticks.splice(0, this.indexUntil(tick));
  }

  private indexUntil(tick: number): number {
    return lastWhere(this.ticks, (kept) => kept <= tick);
  }
}
