import crypto from "node:crypto";
import timers from "node:timers/promises";
import { isPlatformCall } from "../../colyseus/room/foreign-calls.js";
import type { MatchClock } from "../../time/clock.js";
import { clockInForce, inMatch, onWallClock, realRandomUUID } from "../../time/globals.js";
import { randomAt } from "../../time/random.js";
import type { Inspector } from "../hidden/inspector.js";
import { blame, callSite } from "./blame.js";
import type { Escape } from "./types.js";

/** The calls whose answers the watch makes up, and so can give again. */
export const SOURCES = ["Date", "performance.now", "Math.random", "crypto.randomUUID"] as const;
export type Source = (typeof SOURCES)[number];

/** How far each has got: a time, or a count of answers. */
export type SourcePositions = Record<Source, number>;

/**
 * Stands where the match's clock would under `captureGlobals`, and so hears each call that a room
 * without it makes. Its time is the simulated wall's, which no rewind takes back.
 */
export class NondeterminismWatch {
  readonly clock: MatchClock;
  /** The time that hearing calls has taken, which is not the game's. */
  spentMs = 0;
  /** Every line that was heard since this was last emptied. */
  readonly heardLately = new Set<Escape>();
  private readonly bySite = new Map<string, Escape | undefined>();
  private readonly byLine = new Map<string, Escape>();
  private readonly timers: NodeJS.Timeout[] = [];
  private readonly uuids: string[] = [];
  private readonly offsets: SourcePositions = {
    ...{ Date: Date.now(), "performance.now": performance.now() },
    ...{ "Math.random": 0, "crypto.randomUUID": 0 },
  };
  private constructing = false;

  constructor(
    seed: number,
    private readonly wallMs: () => number,
  ) {
    const { offsets } = this;
    const answer = <T>(call: Source, own: (position: number) => T, real: () => T): T => {
      if (!this.heard(call)) return onWallClock(real);
      return own(isTime(call) ? this.positions[call] : offsets[call]++);
    };
    const state = {
      timers: [],
      get performanceMs(): number {
        return answer("performance.now", Number, () => performance.now());
      },
    };
    const standIn = {
      state,
      elapsedMs: 0,
      owner: { standsStill: () => false, isForeignCall: isPlatformCall },
      now: () => answer("Date", Math.round, () => Date.now()),
      random: () =>
        answer(
          "Math.random",
          (draw) => randomAt(seed, draw),
          () => Math.random(),
        ),
      ask: (_name: string, work: () => string) =>
        answer("crypto.randomUUID", (nth) => (this.uuids[nth] ??= work()), work),
      schedule: (callback: () => void, delayMs: number, args: [], repeats: boolean) => {
        const isGame = this.heard(repeats ? "setInterval" : "setTimeout");
        const timer = onWallClock(() =>
          (repeats ? setInterval : setTimeout)(callback, delayMs, ...args),
        );
        if (isGame) this.timers.push(timer);
        return timer;
      },
    };
    this.clock = standIn as unknown as MatchClock;
  }

  get escapes(): Escape[] {
    return [...this.byLine.values()];
  }

  get positions(): SourcePositions {
    const positions = { ...this.offsets };
    for (const source of SOURCES) if (isTime(source)) positions[source] += this.wallMs();
    return positions;
  }

  /** Has a source give again what it gave from that position on. */
  move(source: Source, position: number): void {
    this.offsets[source] = position - (isTime(source) ? this.wallMs() : 0);
  }

  /** A room's fields are initialized before it has DoOver, so `captureGlobals` cannot reach them. */
  construct<R>(Class: new () => R): R {
    this.constructing = true;
    try {
      return inMatch(this.clock, () => new Class());
    } finally {
      this.constructing = false;
    }
  }

  /** Hears the rest of `crypto` and the timers, which it leaves as they are. `isOwn` says whether a clock is the room's. */
  listenToNode(
    inspector: Inspector,
    isOwn: (clock: MatchClock) => boolean,
  ): (draws: object) => void {
    const listen = (draws: object, call: Escape["call"] = "crypto"): void => {
      try {
        inspector.onCall(draws, "", () => {
          const clock = clockInForce();
          if (clock && (clock === this.clock || isOwn(clock))) this.heard(call);
        });
      } catch {
        // Another function with the same code is being listened to already.
      }
    };
    const { randomBytes, randomInt, randomFill, randomFillSync, webcrypto } = crypto;
    for (const draws of [randomBytes, randomInt, randomFill, randomFillSync]) listen(draws);
    listen(webcrypto.getRandomValues);
    listen(realRandomUUID(), "randomUUID");
    for (const sleeps of [timers.setTimeout, timers.setInterval]) listen(sleeps, "timers/promises");
    return listen;
  }

  /** The game's real timers must not outlive the check. */
  clearTimers(): void {
    for (const timer of this.timers.splice(0)) clearTimeout(timer);
  }

  private heard(call: Escape["call"]): boolean {
    return onWallClock(() => {
      const began = performance.now();
      const escape = this.escapeAt(call);
      if (escape) {
        escape.count++;
        this.heardLately.add(escape);
      }
      this.spentMs += performance.now() - began;
      return escape !== undefined;
    });
  }

  private escapeAt(call: Escape["call"]): Escape | undefined {
    const site = `${this.constructing}${call}${callSite()}`;
    if (this.bySite.has(site)) return this.bySite.get(site);
    const place = blame();
    const key = `${this.constructing} ${call} ${place?.file}:${place?.line}`;
    const early = this.constructing && { inConstructor: true };
    if (place && !this.byLine.has(key))
      this.byLine.set(key, { call, ...place, count: 0, ...early });
    this.bySite.set(site, this.byLine.get(key));
    return this.byLine.get(key);
  }
}

const isTime = (source: Source): boolean => source === "Date" || source === "performance.now";
