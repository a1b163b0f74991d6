import type { Room } from "@colyseus/core";
import type { Mismatch, Nodes } from "../../../shared/world/mismatch.js";
import { wrap, type Method } from "../../colyseus/driver/wrap.js";
import type { InputState } from "../../colyseus/inputs/types.js";
import { DoOver, attachedPlugin, type DoOverOptions } from "../../colyseus/plugin.js";
import { crashOf } from "../../control/crash-log.js";
import { liveWorld } from "../../graph/live-world.js";
import type { LiveHistory } from "../../history/live-history.js";
import { releaseGlobals } from "../../time/globals.js";
import type { HeadlessOptions, HeadlessRoom } from "../headless/room.js";
import { createSandboxRoom, type RoomClass } from "../headless/sandbox.js";
import { compareRooms } from "../tape/compare.js";
import { roomOptionsOf } from "../tape/opening.js";
import type { GameError } from "../tape/types.js";
import { CostMeter } from "./cost-meter.js";
import type { Driver } from "./driver.js";
import { ExternalCache } from "./external-cache.js";
import { NondeterminismWatch } from "./nondeterminism-watch.js";
import { ScriptedClients } from "./scripted-clients.js";
import { TapeDriver } from "./tape-driver.js";
import type { VerifySettings } from "./types.js";

/** A tick that the room can be taken back to. */
export interface Position {
  tick: number;
  /** A room without a step loop records a tick for each message, so its count runs ahead. */
  recordedTick: number;
  /** Missing if inputs were waiting, which a commit would throw away. */
  inputs: InputState[] | undefined;
}

const CLOSED_EARLY: Mismatch = { path: "the room", expected: "open", actual: "closed" };

/** A headless room that can be played tick by tick, taken back, and given the same inputs again. */
export class CheckedRoom<R extends Room = Room> {
  readonly headless: HeadlessRoom<R>;
  readonly driver: Driver;
  readonly watch: NondeterminismWatch;
  readonly meter: CostMeter;
  /** The game's own options for DoOver, before the check replaces some. */
  options: DoOverOptions = {};
  tick = 0;
  /** How many do-overs the check has made. Any others are the game's. */
  commits = 0;
  threw: GameError | null = null;
  /** Why the recording or a restore failed. */
  failure: string | undefined;
  readonly warnings = new Set<string>();
  private readonly externals = new ExternalCache();
  private disposing = false;
  private isRepeating = false;
  /** The game has ended its room in a tick that it came through the first time. */
  private closedEarly = false;

  /** `listen` is called before the room is constructed. */
  constructor(
    Class: RoomClass<R>,
    settings: VerifySettings<R>,
    listen?: (watch: NondeterminismWatch) => void,
  ) {
    const { options, seed, tape } = settings;
    const watch = (this.watch = new NondeterminismWatch(
      seed + 3,
      () => this.headless?.time.wallMs ?? 0,
    ));
    listen?.(watch);
    const construct = (): R => {
      const room = watch.construct(Class);
      const plugins = [attachedPlugin(room), ...Object.values(room.plugins ?? {})];
      const own = plugins.find((plugin) => plugin instanceof DoOver);
      this.options = { ...own?.parts.context.settings } as DoOverOptions;
      return room;
    };
    const made: HeadlessOptions = tape
      ? roomOptionsOf(tape, options)
      : { options, doover: { seed } };
    // Any tick may be a rewind's target.
    const doover = { ...made.doover, windowSeconds: Infinity, restorePointMs: 0 };
    try {
      this.headless = createSandboxRoom(
        typeof Class === "function" ? new Proxy(Class, { construct }) : Class,
        { ...made, doover },
        {
          globals: watch.clock,
          ask: (name, work, live) => {
            const first = (): unknown => (this.driver.answerFor?.(name) ?? work)();
            return this.externals.ask(name, first, live, this.live?.take ?? 1, this.tick);
          },
          onCrash: (error) => {
            if (!this.disposing) this.threw ??= crashOf(error, this.tick);
          },
        },
      );
      const remark = (note: string): void => void this.warnings.add(note);
      this.driver = tape
        ? new TapeDriver(this.headless, tape, remark, () => (this.threw = null))
        : new ScriptedClients(this.headless, settings);
    } catch (error) {
      releaseGlobals(watch.clock);
      throw error;
    }
    // The room is kept open, so that the cause can be looked for.
    wrap<Method>(this.headless.room, "disconnect", (disconnect) => (...args) => {
      if (!this.isRepeating) return disconnect(...args);
      this.closedEarly = true;
      return Promise.resolve();
    });
    this.meter = new CostMeter(this.headless.parts, () => watch.spentMs);
    this.headless.doover.on("error", ({ code, message }) => {
      if (code !== "not_rewound") this.failure ??= message;
      if (!message.includes("is shared with")) this.warnings.add(message);
    });
  }

  get live(): LiveHistory | undefined {
    return this.headless.parts.control.live;
  }

  get isBroken(): boolean {
    return Boolean(this.threw ?? this.failure) || this.headless.disposed;
  }

  get position(): Position {
    const { driver, runtime } = this.headless;
    const inputs = driver.prediction?.hasWaitingInputs
      ? undefined
      : (driver.prediction?.readStates(runtime.connections.roster) ?? []);
    return { tick: this.tick, recordedTick: this.live?.headTick ?? 0, inputs };
  }

  async create(): Promise<void> {
    await this.driver.create();
    if (!this.live) this.headless.parts.lifecycle.arm();
  }

  async seat(): Promise<void> {
    await this.driver.seat();
    await this.close();
    this.meter.endTick(false);
  }

  /** `afterMessages` is called between any messages and the step. It says whether it undid them. */
  async play(tick: number, again: boolean, afterMessages?: () => Promise<boolean>): Promise<void> {
    const { holds } = this.headless.time;
    this.isRepeating = again;
    if ((await this.send(tick, again)) && (await afterMessages?.())) await this.send(tick, true);
    const held = holds.size;
    this.driver.advance(tick, again);
    await this.close();
    this.isRepeating = false;
    this.meter.endTick(!again);
    if (holds.size !== held) this.driver.interrupted = true;
  }

  /** A do-over, as a host would make it. */
  async goBack({ tick, recordedTick, inputs = [] }: Position): Promise<void> {
    const { doover, driver, runtime } = this.headless;
    const take = this.live?.take ?? 0;
    this.tick = tick;
    this.closedEarly = false;
    await doover.seek(recordedTick);
    await doover.commit();
    await doover.resume();
    this.commits += (this.live?.take ?? 0) - take;
    driver.prediction?.writeStates(runtime.connections.roster, inputs);
  }

  /** Calls `look` while an earlier tick is shown, and then goes on from the head. */
  async showing<T>({ recordedTick }: Position, look: () => T): Promise<T> {
    const { doover, parts } = this.headless;
    await doover.seek(recordedTick);
    const seen = look();
    if (parts.control.scrubber.history) await doover.cancel();
    await doover.resume();
    return seen;
  }

  /** The first place at which the world is not as `expected`. */
  mismatch(expected: Nodes): Mismatch | undefined {
    const found = this.live && compareRooms(expected, liveWorld(this.live.journal))[0];
    return found ?? (this.closedEarly ? CLOSED_EARLY : undefined);
  }

  async dispose(): Promise<void> {
    this.disposing = true;
    this.isRepeating = false;
    await this.headless.abandon();
    this.release();
  }

  /** Enough for a room that was never created. */
  release(): void {
    this.watch.clearTimers();
    releaseGlobals(this.watch.clock);
  }

  private async send(tick: number, again: boolean): Promise<boolean> {
    this.tick = tick;
    const sent = await this.driver.send(tick, again);
    await this.externals.settled();
    return sent;
  }

  /** Ends a tick with everything in it recorded, and the match running. */
  private async close(): Promise<void> {
    const { doover, parts, runtime } = this.headless;
    await this.externals.settled();
    if (parts.control.scrubber.history) await doover.cancel();
    if (doover.frozen) await doover.resume();
    const isIdle = !this.live && !parts.lifecycle.armRefusal && !this.isBroken;
    if (isIdle) parts.lifecycle.arm();
    parts.lifecycle.capture(runtime.callbacks.stepping ? "change" : "step");
  }
}
