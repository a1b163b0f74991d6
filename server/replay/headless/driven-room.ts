import type { Room } from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { MatchParts } from "../../api/assemble.js";
import type { RoomDriver } from "../../colyseus/driver/room-driver.js";
import type { RoomRuntime } from "../../colyseus/room-runtime.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { within } from "../../scheduling/timeout.js";
import { isResolver } from "../../time/clock.js";
import { HeadlessPlayer } from "./player.js";
import type { SimulatedTime } from "./time.js";

const IO_POLL_MS = 20;
/** Rounding must not leave Colyseus's own fixed loop just short of a step. */
export const NUDGE_MS = 1e-6;

/** A room whose time and players are supplied from outside it. */
export abstract class DrivenRoom<R extends Room = Room> {
  readonly room: R;
  abstract readonly time: SimulatedTime;
  /** Everyone who has joined, by session id. */
  readonly players = new Map<string, HeadlessPlayer>();
  disposed = false;
  /** How much time has passed, while `advance` is running. */
  protected dictatedMs: number | undefined;

  constructor(
    readonly driver: RoomDriver,
    private readonly decodes: boolean,
  ) {
    this.room = driver.room as R;
  }

  abstract get parts(): MatchParts;

  /** Whether it has DoOver. */
  protected abstract get isRecorded(): boolean;

  get runtime(): RoomRuntime {
    return this.parts.context.runtime as RoomRuntime;
  }

  /** Runs `onCreate`. `pace` lets time pass while it waits, in place of whole steps. */
  async start(pace?: (creating: unknown) => Promise<void>): Promise<void> {
    const creating = this.create();
    await pace?.(creating);
    await this.waitFor("onCreate", creating);
  }

  /** Makes a player, who has not joined yet. */
  player(sessionId = `player${String(this.players.size + 1).padStart(3, "0")}`): HeadlessPlayer {
    const player = new HeadlessPlayer(this.driver, sessionId, this.decodes);
    this.players.set(sessionId, player);
    return player;
  }

  /** One step of the room's loop or, without one, `deltaMs` of its timers. No patch follows, and no seat is given up. */
  advance(deltaMs: number): void {
    const { time } = this;
    if (this.disposed) return;
    time.wallMs += this.isRecorded || !time.loop ? deltaMs : deltaMs + NUDGE_MS;
    this.dictatedMs = deltaMs;
    try {
      if (time.loop) time.loop.fire();
      else this.room.clock.tick();
    } finally {
      this.dictatedMs = undefined;
    }
  }

  /** Lets go of the room, without waiting for what will now never come. */
  abstract abandon(): Promise<void>;

  protected abstract create(): unknown;

  /** A hook that awaits one of the match's timers can only go on if simulated time does. */
  protected async waitFor(hook: string, result: unknown): Promise<void> {
    const done = Promise.resolve(result);
    const giveUpAt = performance.now() + limits.prepareMs;
    let isDone = false;
    done.finally(() => (isDone = true)).catch(() => undefined);
    for (await flushMicrotasks(); !isDone; await flushMicrotasks()) {
      if (performance.now() > giveUpAt) {
        const message = `${hook} had not finished after ${limits.prepareMs / 1000} s.`;
        throw new DoOverError("timeout", message);
      }
      const matchTimers = this.isRecorded ? this.parts.context.clock.state.timers : [];
      const sleeps =
        matchTimers.some((timer) => isResolver(timer.callback)) ||
        this.room.clock.delayed.some((timer) => timer.active && isResolver(Object(timer).handler));
      if (sleeps && !(this.isRecorded && this.parts.match.frozen)) this.advance(this.time.stepMs);
      else await within(IO_POLL_MS, done);
    }
    await done;
  }
}
