import type { Copy } from "./copies.js";

export interface Rules {
  windowMs: number;
  countdownMs: number;
  restorePointMs: number;
}

/** What a match should be, kept the plain way: a deep copy of every tick. */
export class Model {
  state: "recording" | "paused" | "scrubbing" = "recording";
  take = 1;
  oldestTick = 0;
  markers: { label: string; tick: number }[] = [];
  readonly ticks: { copy: Copy; timeMs: number; whole: boolean; thinned?: boolean }[];
  /** The head, with whatever messages and hooks have done to it since its tick. */
  present: Copy;
  /** Something has happened since the last tick, for which there may be one more. */
  stirred = false;
  /** Someone has come or gone since the last restore point. */
  wantsRestorePoint = false;
  private shown = 0;
  private resumesInMs: number | undefined;

  constructor(
    private readonly rules: Rules,
    first: Copy,
  ) {
    this.ticks = [{ copy: (this.present = first), timeMs: 0, whole: true }];
  }

  get headTick() {
    return this.ticks.length - 1;
  }

  get tick() {
    return this.state === "scrubbing" ? this.shown : this.headTick;
  }

  get world() {
    return this.state === "scrubbing" ? this.ticks[this.shown].copy : this.present;
  }

  status() {
    const { state, tick, headTick, oldestTick, take, markers, ticks } = this;
    const timeMs = ticks[tick].timeMs;
    return { state, tick, headTick, oldestTick, take, timeMs, markers, loading: false };
  }

  /** The last tick up to this one that was compared whole. */
  wholeTick(tick: number) {
    while (!this.ticks[tick].whole) tick--;
    return tick;
  }

  /** The last of those that can still be committed. */
  restorePoint(tick: number) {
    while (this.ticks[tick].thinned) tick--;
    return this.wholeTick(tick);
  }

  /** Whether a step of this length may not be partial. */
  isDue(deltaMs: number) {
    const sinceMs =
      this.ticks[this.headTick].timeMs - this.ticks[this.restorePoint(this.headTick)].timeMs;
    return this.wantsRestorePoint || sinceMs + deltaMs >= this.rules.restorePointMs;
  }

  /** Makes the present a tick. */
  record(deltaMs: number, whole = true) {
    const timeMs = this.ticks[this.headTick].timeMs + deltaMs;
    this.ticks.push({ copy: this.present, timeMs, whole });
    this.oldestTick = this.restorePoint(this.tickAt(timeMs - this.rules.windowMs));
    this.wantsRestorePoint = false;
  }

  /** Lets time pass on the wall. */
  pass(ms: number) {
    if (this.resumesInMs === undefined || (this.resumesInMs -= ms) > 0) return;
    this.resumesInMs = undefined;
    this.state = "recording";
  }

  /** Does a command, or gives the code that it must be refused with. */
  run(name: string, argument: any): string | undefined {
    const scrubbing = this.state === "scrubbing";
    if (name === "resume") {
      if (this.state !== "paused") return "wrong_state";
      this.resumesInMs ??= this.rules.countdownMs;
      this.pass(0);
    } else if (name === "commit" || name === "cancel") {
      if (!scrubbing) return "wrong_state";
      if (name === "commit") this.commit();
      this.state = "paused";
    } else if (name === "mark") {
      this.markers.push({ label: argument, tick: this.tick });
      this.markers.sort((a, b) => a.tick - b.tick);
    } else if (name === "pause") {
      this.resumesInMs = undefined;
      if (!scrubbing) this.state = "paused";
    } else if (name !== "save") {
      const target = this.target(name, argument);
      if (target === undefined) return "no_marker";
      this.resumesInMs = undefined;
      const [from, wanted] = [
        this.tick,
        Math.max(this.oldestTick, Math.min(target, this.headTick)),
      ];
      this.shown = this.restorePoint(wanted);
      if (name === "step" && wanted > from && this.shown <= from)
        this.shown = this.ticks.findIndex(
          (_, tick) => tick >= wanted && this.restorePoint(tick) === tick,
        );
      this.state = "scrubbing";
    }
  }

  /** Markers leave with the window. */
  forgetMarkers() {
    this.markers = this.markers.filter(({ tick }) => tick >= this.oldestTick);
  }

  private target(name: string, argument: any) {
    if (name === "seek") return argument;
    if (name === "step") return this.tick + argument;
    if (name === "to") return this.markers.findLast(({ label }) => label === argument)?.tick;
    return Math.min(this.tick, this.tickAt(this.ticks[this.tick].timeMs - argument * 1000));
  }

  private tickAt(timeMs: number) {
    let tick = this.oldestTick;
    while (this.ticks[tick + 1]?.timeMs <= timeMs) tick++;
    return tick;
  }

  private commit() {
    this.ticks.length = this.shown + 1;
    this.present = this.ticks[this.shown].copy;
    this.markers = this.markers.filter(({ tick }) => tick <= this.shown);
    this.take++;
    this.wantsRestorePoint = false;
    // Even a player who only reconnected since has a new connection in their seat.
    this.stirred = true;
  }
}
