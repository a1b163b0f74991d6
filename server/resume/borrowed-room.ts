import { Room, matchMaker, type Client } from "@colyseus/core";
import type { MatchParts } from "../api/assemble.js";
import { CLOSE } from "../colyseus/driver/protocol.js";
import type { Listing } from "../colyseus/driver/room-driver.js";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import type { RoomRuntime } from "../colyseus/room-runtime.js";
import type { RunMode } from "../control/run-mode.js";
import { DrivenRoom } from "../replay/headless/driven-room.js";
import { settleConnections } from "../replay/headless/player.js";
import { containLeaveErrors } from "../replay/headless/sandbox.js";
import { SimulatedTime, catchInterval } from "../replay/headless/time.js";
import { SHORT_WINDOW } from "../replay/tape/replayer.js";
import { onWallClock } from "../time/globals.js";

type Allow = Room["allowReconnection"];

const SETTINGS: RunMode["settings"] & { autoArm: boolean } = {
  ...SHORT_WINDOW,
  autoArm: false,
  save: "never",
  random: "restore",
  pauseOnDropSeconds: undefined,
  resumeWhenReady: false,
};

/** What the matchmaker counts for itself, and so is not taken over from a stand-in listing. */
const COUNTED = ["roomId", "unlisted", "clients", "locked", "createdAt"];

/** A real room that the matchmaker is creating, run on simulated time with stand-in players until it is handed back. */
export class BorrowedRoom extends DrivenRoom {
  readonly time: SimulatedTime;
  private endMode: (() => void) | undefined;
  private readonly listing: Listing;
  private readonly onAuth: PropertyDescriptor | undefined;

  constructor(
    readonly parts: MatchParts,
    /** Runs the room's own `onCreate`. */
    protected readonly create: () => unknown,
    private readonly identityOf: (sessionId: string) => string,
  ) {
    super((parts.context.runtime as RoomRuntime).driver, false);
    const { room, driver } = this;
    const isBorrowed = (): boolean => this.endMode !== undefined;
    const time = (this.time = new SimulatedTime(Room.prototype.allowReconnection.bind(room)));
    wrap<Allow>(room, "allowReconnection", (allow) => (client: Client, seconds: number) => {
      const isRepeated = this.runtime.connections.repeated.answer !== undefined;
      return isBorrowed() && !isRepeated
        ? time.hold(client, "manual", allow)
        : allow(client, seconds);
    });
    wrap<Method>(
      room,
      "broadcastPatch",
      (patch) =>
        (...args) =>
          !isBorrowed() && patch(...args),
    );
    containLeaveErrors(room, isBorrowed);
    this.onAuth = Object.getOwnPropertyDescriptor(room, "onAuth");
    this.listing = driver.listing;
    driver.listing = Object.assign(driver.unlisted(), { metadata: this.listing.metadata });
  }

  protected get isRecorded(): boolean {
    return true;
  }

  /** Has it run in this mode from now on. */
  runAs(mode: RunMode): this {
    this.endMode?.();
    this.endMode = this.parts.context.runAs({
      ...mode,
      settings: SETTINGS,
      replaying: true,
      containsErrors: true,
      identityOf: this.identityOf,
      timeSource: () => this.dictatedMs,
      setLoop: (set) => void (this.time.loop = onWallClock(() => catchInterval(set))),
    });
    this.runtime.loop.reinstall();
    return this;
  }

  /** Resolves once a stand-in's `onJoin` has finished or failed. */
  async waitForJoin(sessionId: string): Promise<void> {
    await settleConnections();
    await this.waitFor(
      "onJoin",
      this.players.get(sessionId)?.entering?.catch(() => undefined),
    );
  }

  /** Ends each stand-in's connection without a word to the game. Their seats stay. */
  async dismissPlayers(): Promise<void> {
    const { connections } = this.runtime;
    for (const player of [...connections.roster.values()]) connections.retire(player);
    for (const client of [...this.room.clients])
      await this.driver.internals._onLeave(client, CLOSE.consented);
    await settleConnections();
  }

  /** Gives the room its own time, listing and `onAuth` back. */
  handBack(): void {
    const { room, onAuth } = this;
    this.endMode?.();
    this.endMode = undefined;
    if (onAuth) Object.defineProperty(room, "onAuth", onAuth);
    else Reflect.deleteProperty(room, "onAuth");
    this.relist();
    this.runtime.loop.reinstall();
  }

  /** The room will never go live. Its `onDispose` runs with `replaying` still true. */
  async abandon(): Promise<void> {
    await this.dismissPlayers();
    this.relist();
    this.driver.internals._events.emit("dispose");
  }

  private relist(): void {
    const { driver, listing } = this;
    const standIn = driver.listing;
    if (standIn === listing) return;
    for (const [key, value] of Object.entries(standIn))
      if (!COUNTED.includes(key) && !key.startsWith("$") && value !== undefined)
        Reflect.set(listing, key, value);
    driver.listing = Object.assign(listing, { locked: this.room.locked });
    // A shared driver has been told of each stand-in's join.
    if (standIn.roomId)
      void Promise.resolve(matchMaker.driver.remove(standIn.roomId)).catch(() => undefined);
  }
}
