import { Deferred, matchMaker } from "@colyseus/core";
import { asDoOverError, messageOf, type DoOverError, type ErrorCode } from "../../shared/errors.js";
import type { MatchParts } from "../api/assemble.js";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import { openResumePoint } from "../resume/resume-point.js";
import { resumeRoom } from "../resume/resume-room.js";
import { stopWaiting } from "../resume/waiting-room.js";
import { within } from "../scheduling/timeout.js";
import { onWallClock } from "../time/globals.js";
import { addPendingArrival, inTurn } from "./arrival-queue.js";
import { AwaitedSeats } from "./awaited-seats.js";
import type { HandOverContext } from "./context.js";
import { Gathering } from "./gathering.js";
import { StoredManifest, type CarriedSeat, type Manifest } from "./manifest.js";
import { REFUSED, announceRoom, isShuttingDown, whenListed, withdrawRoom } from "./matchmaking.js";

/** Another try might not meet these. Any other failure, every one would. */
const PASSING: ErrorCode[] = ["store_failed", "timeout"];

/** How long a room's disposal waits for its tidying of the store. */
const TIDYING_MS = 1000;

/** The new room's end of a hand-over: it claims the match, goes on from its tape, and tidies the store. */
export class Arrival {
  manifest!: Manifest;
  /** These are set once the matchmaker has listed the room. */
  seats: AwaitedSeats | undefined;
  gathering: Gathering | undefined;
  private readonly stored: StoredManifest;
  /** The work on the store and on presence, which is done in order. */
  private tidying: Promise<unknown> = Promise.resolve();
  private isAnnounced = false;
  private isRemoved = false;

  constructor(
    private readonly room: HandOverContext,
    private readonly key: string,
  ) {
    this.stored = new StoredManifest(room.context.store, key);
  }

  /** Takes the place of the room's `onCreate`. */
  async create(onCreate: (options: object) => unknown): Promise<void> {
    const { driver, control, context, settings } = this.room;
    const { room, internals } = driver;
    let hasBegun = false;
    let ownTape: string | null | undefined;
    const decided = new Deferred<void>();
    const decide = (): void => void this.tidying.then(() => decided.resolve());
    addPendingArrival({
      key: this.key,
      decided: decided.promise,
      limitMs: settings.exitSeconds * 1000,
    });
    // Colyseus would dispose of a room that has to wait long for its turn.
    driver.dropReservations();
    whenListed(room, () => {
      // Colyseus has been round its rooms by now, and would wait for this one for ever.
      if (isShuttingDown()) return void room.disconnect();
      onWallClock(() => this.open());
      decide();
    });

    wrap<Method>(room, "onDispose", (onDispose) => async () => {
      this.gathering?.stop();
      // A room that was never opened leaves the match to another, and its copy of the tape is of no use.
      const copy = this.gathering ? undefined : ownTape;
      if (!this.gathering) control.handOver = "moving";
      try {
        // The game must not hear of the end of a room that it never began.
        if (hasBegun) await onDispose();
      } finally {
        this.later(() => (this.gathering ? this.withdraw() : this.stored.release()));
        if (copy) this.later(() => context.store.remove(copy));
        decide();
        await within(TIDYING_MS, this.tidying);
      }
    });

    let isMine = false;
    try {
      await inTurn(async () => {
        await this.claim();
        isMine = true;
        await this.resume((options) => ((hasBegun = true), onCreate(options)));
      });
      ownTape = control.live?.tapeId;
    } catch (cause) {
      const { code, message } = asDoOverError(
        cause,
        "cannot_rebuild",
        "The room could not be made",
      );
      const isFinal = isMine && !PASSING.includes(code);
      this.later(() => (isFinal ? this.stored.remove() : this.stored.release()));
      await this.tidying;
      // Before 0.18, Colyseus leaves the timers of such a room running.
      internals._events.emit("dispose");
      throw new Error(isFinal ? `${REFUSED}${message}` : messageOf(cause), { cause });
    }
  }

  /** The match is moving on. Resolves once its next manifest can be written. */
  async makeWay(): Promise<void> {
    await this.tidying;
    if (!this.isRemoved) await this.stored.remove();
  }

  /** No ticket leads to this room any longer. */
  async withdraw(): Promise<void> {
    if (!this.isAnnounced) return;
    this.isAnnounced = false;
    await withdrawRoom(this.key);
  }

  private async claim(): Promise<void> {
    if (isShuttingDown()) throw new Error("This server is shutting down too.");
    await this.stored.claim().catch((error: DoOverError) => {
      throw error.code === "tape_exists"
        ? new Error("Another room is taking this match over.")
        : error;
    });
    const manifest = await this.stored.read();
    if (manifest?.roomName !== this.room.driver.room.roomName || Date.now() >= manifest.expiresAt)
      throw new Error("This match is no longer waiting for a room.");
    this.manifest = manifest;
  }

  private async resume(onCreate: (options: object) => unknown): Promise<void> {
    const { room, manifest } = this;
    const { roomName, tape, seats, options, signer } = manifest;
    const { locked, private: isPrivate, metadata } = manifest.room;
    room.secrets = { key: this.key, signer };
    room.options = options;
    const seatOf = (sessionId: string): CarriedSeat | undefined =>
      structuredClone(seats.find((seat) => seat.sessionId === sessionId));
    const point = await openResumePoint(roomName, {
      store: room.context.store,
      tape,
      options: structuredClone(options),
      joinOptions: (sessionId) => seatOf(sessionId)?.options,
      listing: { locked, private: isPrivate, metadata },
      ...(seats.every(({ auth }) => auth) && { auth: (_, sessionId) => seatOf(sessionId)?.auth }),
    });
    await resumeRoom(room as MatchParts, point, onCreate, matchMaker.getHandler(roomName).options);
    room.control.handOver = "gathering";
  }

  /** The matchmaker has listed the room, and is about to say so to whoever asked for it. */
  private open(): void {
    const { room, manifest, key } = this;
    const { driver, match, context } = room;
    const { tape, sequel } = manifest;
    // In this order, so that whoever finds no manifest finds the room.
    this.later(() => ((this.isAnnounced = true), announceRoom(key, driver.room.roomId)));
    this.later(() => this.stored.remove().then(() => (this.isRemoved = true)));
    if (sequel.dropsTape) this.later(() => context.store.remove(tape));
    match.reporter.log(
      "info",
      { event: "handedOver", from: tape, tapeId: match.recording?.tapeId },
      "handedOver",
    );

    stopWaiting(driver.room);
    const noneAwaited = (): void => {
      this.seats?.clear();
      this.later(() => this.withdraw());
    };
    const gathering = (this.gathering = new Gathering(room, manifest, noneAwaited));
    const seats = (this.seats = new AwaitedSeats(
      room,
      manifest.seats,
      () => (noneAwaited(), gathering.goOn()),
    ));
    const { maxClients, patchRate } = manifest.room;
    if (driver.room.maxClients !== maxClients) driver.room.maxClients = maxClients;
    if (driver.room.patchRate !== patchRate) driver.room.patchRate = patchRate;
    seats.reserveAll().catch((error: unknown) => match.reporter.fault(error));
    seats.count();
  }

  private later(work: () => Promise<unknown>): void {
    const report = (error: unknown): void => this.room.match.reporter.fault(error);
    this.tidying = onWallClock(() => this.tidying.then(work).catch(report));
  }
}
