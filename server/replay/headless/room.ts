import {
  LocalDriver,
  LocalPresence,
  RoomInternalState,
  matchMaker,
  type Room,
} from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import type { MatchParts } from "../../api/assemble.js";
import { driverFor } from "../../colyseus/choose-driver.js";
import { DoOver, attachedPlugin, setRunMode, type DoOverOptions } from "../../colyseus/plugin.js";
import { ROOM_SCHEMA, checkOptions } from "../../control/config/options.js";
import type { RunMode } from "../../control/run-mode.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { DrivenRoom, NUDGE_MS } from "./driven-room.js";
import { settleConnections, type HeadlessPlayer } from "./player.js";
import { HeadlessTime, catchInterval } from "./time.js";

export interface HeadlessOptions {
  /** What `onCreate` is given. */
  options?: unknown;
  /**
   * Settings that replace the plugin's own, such as `{ save: "never", seed: 1, resumeCountdownMs: 0 }`.
   * A room without the plugin is given one, unless this is left out.
   */
  doover?: DoOverOptions;
  /** Whether players decode their patches, into `player.state`. */
  decode?: boolean;
  /** What a replay or a check takes over. Time is always simulated. */
  mode?: RunMode;
  roomId?: string;
  roomName?: string;
}

function pluginOf(room: Room, overrides: DoOverOptions | undefined): DoOver | undefined {
  const plugins = [room.plugins ?? {}, room].flatMap((owner) => Object.values<DoOver>(owner));
  const own = attachedPlugin(room) ?? plugins.find((plugin) => plugin?.pluginName === "doover");
  if (own && !((own as object) instanceof DoOver)) {
    const message = `${room.constructor.name} uses another copy of DoOver than the one that is running it. Run the copy that the game imports, as \`npx doover\` in its folder does.`;
    throw new DoOverError("unsupported", message);
  }
  return own ?? (overrides && DoOver.attach(room));
}

/** The settings that are given, checked, and without the defaults of the rest. */
function settingsFrom(overrides: DoOverOptions = {}): RunMode["settings"] {
  const checked = checkOptions<Record<string, unknown>>(ROOM_SCHEMA, overrides, "DoOver");
  const given = Object.entries(overrides).filter(([, value]) => value !== undefined);
  return Object.fromEntries(given.map(([key]) => [key, checked[key]]));
}

/** A real room on a simulated clock, with no sockets and no real timers. */
export class HeadlessRoom<R extends Room = Room> extends DrivenRoom<R> {
  readonly time: HeadlessTime;
  private readonly plugin: DoOver | undefined;
  private patchedAtMs = 0;

  static async create<R extends Room>(
    RoomClass: new () => R,
    options: HeadlessOptions = {},
  ): Promise<HeadlessRoom<R>> {
    const headless = new HeadlessRoom(RoomClass, options);
    await headless.start();
    return headless;
  }

  /** Sets the room up. `start` then runs its `onCreate`. */
  constructor(
    RoomClass: new () => R,
    private readonly options: HeadlessOptions,
  ) {
    if (typeof RoomClass?.prototype?.broadcastPatch !== "function") {
      const given = typeof RoomClass === "function" ? RoomClass.name : typeof RoomClass;
      throw new DoOverError("bad_argument", `Expected a class that extends Room, not ${given}.`);
    }
    const room = new RoomClass();
    const driver = driverFor(room);
    super(driver, options.decode === true);
    this.plugin = pluginOf(room, options.doover);
    const settings = settingsFrom(options.doover);
    setRunMode(room, { ...options.mode, settings, timeSource: () => this.dictatedMs });
    this.time = new HeadlessTime(driver);
    room.roomId = options.roomId ?? "headless";
    catchInterval(() => driver.internals.__init());
    this.time.afterInit();
    room.roomName = options.roomName ?? RoomClass.name;
    room.presence = new LocalPresence();
    driver.listing = driver.unlisted();
    driver.internals._events.once("disconnect", () => (this.disposed = true));
  }

  get doover(): DoOver {
    if (this.plugin) return this.plugin;
    throw new DoOverError("wrong_state", "This room has no DoOver plugin.");
  }

  get parts(): MatchParts {
    return this.doover.parts;
  }

  override async start(pace?: (creating: unknown) => Promise<void>): Promise<void> {
    // A room reports each join and leave to the driver, whether or not anyone is matchmaking.
    if (!matchMaker.driver) await matchMaker.setup(new LocalPresence(), new LocalDriver());
    try {
      await super.start(pace);
    } finally {
      this.driver.internals._internalState = RoomInternalState.CREATED;
    }
  }

  protected get isRecorded(): boolean {
    return this.plugin !== undefined;
  }

  protected create(): unknown {
    return this.room.onCreate?.(this.options.options ?? {});
  }

  /** Joins through the room's `onAuth` and `onJoin`, and rejects if they do. */
  async join(options: unknown = {}, sessionId?: string): Promise<HeadlessPlayer> {
    const player = this.player(sessionId);
    if (!(await this.driver.internals._reserveSeat(player.sessionId, options, undefined))) {
      throw new DoOverError(
        "limit",
        `The room is full: its maxClients is ${this.room.maxClients}. In a check, ask for fewer with \`clients\` or --clients.`,
      );
    }
    await this.waitFor("onJoin", player.enter());
    await flushMicrotasks();
    return player;
  }

  /**
   * One step of the room's loop or, without one, `deltaMs` of its timers. A patch follows if one is
   * due. It throws what the game does. Async game code goes on at the caller's next `await`.
   */
  step(deltaMs = this.time.stepMs): void {
    this.advance(deltaMs);
    if (this.plugin && this.runtime.connections.holdTimers.standStill)
      this.time.extendHolds(deltaMs);
    this.time.expireHolds();
    const { patchRate } = this.room;
    if (patchRate && this.time.wallMs - this.patchedAtMs >= patchRate - NUDGE_MS) this.patch();
  }

  /** Takes steps, and lets async game code go on after each. */
  async run(steps: number, deltaMs?: number): Promise<void> {
    for (let i = 0; i < steps; i++) {
      this.step(deltaMs);
      await flushMicrotasks();
    }
  }

  /** Sends the players what has changed. */
  patch(): void {
    this.patchedAtMs = this.time.wallMs;
    if (!this.disposed) this.room.broadcastPatch();
  }

  /** Disconnects everyone and runs `onDispose`. Any tape has been saved when it resolves. */
  async dispose(): Promise<void> {
    if (this.disposed) return;
    const gone = new Promise<void>((done) =>
      this.driver.internals._events.once("disconnect", done),
    );
    await Promise.all([this.room.disconnect(), gone]);
  }

  /** As `dispose`, without waiting for a leave hook that waits for what will now never come. */
  async abandon(): Promise<void> {
    const forced = settleConnections().then(() => this.driver.internals._events.emit("dispose"));
    await Promise.all([this.dispose(), forced]);
  }
}
