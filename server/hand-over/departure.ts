import { Room, type Client } from "@colyseus/core";
import { DoOverError, messageOf } from "../../shared/errors.js";
import {
  HAND_OVER_FAILED,
  MESSAGE,
  SHUTDOWN_CODE,
  type MoveMessage,
} from "../../shared/protocol.js";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import { isStopped } from "../control/states.js";
import { wait } from "../scheduling/task.js";
import { TIMED_OUT, within } from "../scheduling/timeout.js";
import type { Arrival } from "./arrival.js";
import { REASON, ticketFor, type HandOverContext } from "./context.js";
import { jsonCopy, plainCopy } from "./copies.js";
import {
  StoredManifest,
  type CarriedRoom,
  type CarriedSeat,
  type Manifest,
  type Sequel,
} from "./manifest.js";
import {
  createElsewhere,
  isRefusal,
  optionsFor,
  reservationOf,
  type Address,
} from "./matchmaking.js";
import { proofOf } from "./tickets.js";

/** How long the match waits for async handlers that are under way. */
const HANDLER_PATIENCE_MS = 2000;

export interface Circumstances {
  /** Colyseus locks every room when a shutdown begins. This is whether the game had. */
  wasLocked: boolean;
  afterCrash: boolean;
  /** If the match came here by a hand-over too. */
  arrival: Arrival | undefined;
}

/** The old room's end of a hand-over: it freezes, saves, finds another process, tells its clients and closes. */
export class Departure {
  private readonly stored: StoredManifest;
  /** The manifest is in the store, so some room can go on. */
  private isSaved = false;
  private isOver = false;
  private isMuted = false;

  constructor(
    private readonly room: HandOverContext,
    private readonly circumstances: Circumstances,
  ) {
    this.stored = new StoredManifest(room.context.store, room.secrets.key);
  }

  /** It never rejects, and closes the room within `exitSeconds` whatever the store or the other processes do. */
  async run(): Promise<void> {
    const { driver, control, match, settings } = this.room;
    const limitMs = settings.exitSeconds * 1000;
    let address: Address | undefined;
    try {
      const moved = await within(limitMs, this.move(limitMs));
      if (moved === TIMED_OUT) throw new Error(`it took more than ${settings.exitSeconds} s`);
      address = moved;
    } catch (cause) {
      if (isRefusal(cause)) this.isSaved = false;
      const what = this.isSaved
        ? "No other server has taken the match yet"
        : "The match was not handed over";
      const error = new DoOverError("no_room", `${what}: ${messageOf(cause)}`, { cause });
      match.reporter.fault(error, this.isSaved ? "warn" : "error");
    }
    this.isOver = true;
    this.tell(address);
    control.handOver = this.isSaved ? "moving" : "failed";
    // A store that has not answered by now must not hold up the exit. The tape stays as far as it got.
    if (control.stateData.state !== "idle") control.stateData.live.tape?.abandon();
    driver.dropReservations();
    Room.prototype.onBeforeShutdown.call(driver.room);
  }

  private async move(limitMs: number): Promise<Address | undefined> {
    const { driver, control, match, lifecycle, settings, secrets, options } = this.room;
    const { arrival, afterCrash } = this.circumstances;
    const room = this.carriedRoom();
    const sequel = this.sequel();
    driver.room.autoDispose = false;
    arrival?.gathering?.stop();
    await this.freeze();

    // The players go on seeing the paused match, and not the end of its recording or each other's leaving.
    driver.room.broadcastPatch();
    this.mute();
    const { live } = control;
    const seats = this.seats();
    await match.shutDown();
    if (!live?.tapeId) throw new Error("its recording has ended with an error");
    await lifecycle.save(live);
    if (this.isOver) return undefined;

    const manifest: Manifest = {
      roomName: driver.room.roomName,
      tape: live.tapeId,
      signer: secrets.signer,
      expiresAt: Date.now() + settings.restartSeconds * 1000,
      options,
      room,
      seats,
      sequel,
      calls: this.room.policies.status().calls,
      afterCrash,
    };
    await arrival?.makeWay();
    await this.stored.write(manifest);
    this.isSaved = true;
    // A game may give the new room the same id as this one.
    await Promise.all([driver.unlist(), arrival?.withdraw()]);
    const address = await createElsewhere(
      manifest.roomName,
      optionsFor(manifest, secrets.key),
      limitMs,
    );
    if (address || seats.some(({ follows }) => follows)) return address;
    this.isSaved = false;
    await this.stored.remove();
    throw new Error(
      "there is no other server, and no client that could ask for it after a restart",
    );
  }

  private carriedRoom(): CarriedRoom {
    const { driver, control } = this.room;
    const { arrival, wasLocked } = this.circumstances;
    const { maxClients, patchRate, autoDispose } = driver.room;
    return {
      locked: wasLocked,
      private: driver.listing.private === true,
      metadata: jsonCopy(driver.listing.metadata),
      maxClients,
      patchRate,
      autoDispose:
        arrival && control.handOver === "gathering"
          ? arrival.manifest.room.autoDispose
          : autoDispose,
    };
  }

  private sequel(): Sequel {
    const { control } = this.room;
    const { arrival } = this.circumstances;
    if (arrival && control.handOver === "gathering") return arrival.manifest.sequel;
    const { stateData } = control;
    const { pausedBy, pauseEndsInMs } = control.status();
    // A vote would have ended its own pause, and it cannot go on without the position that it is about.
    const staysPaused = isStopped(stateData) && !this.room.policies.ballot.interruptedPlay;
    const isBorrowed =
      arrival?.gathering?.isBorrowingTape ||
      (stateData.state === "reviewing" && stateData.from === "idle");
    return {
      ...(staysPaused && { pause: { by: pausedBy as string, endsInMs: pauseEndsInMs } }),
      dropsTape: !control.live || isBorrowed,
    };
  }

  /** Leaves the match paused at its head, with a tape, once the handlers that are under way have finished. */
  private async freeze(): Promise<void> {
    const { control, match } = this.room;
    control.handOver = "moving";
    match.enqueue(function* (run) {
      if (control.scrubber.history) yield* run({ name: "cancel", args: [] }, REASON);
      match.moveOn();
      if (control.state === "idle") yield* run({ name: "arm", args: [] }, REASON);
      yield* run({ name: "pause", args: [] }, REASON);
      yield* wait(control.scrubber.whenUnvisited(HANDLER_PATIENCE_MS));
    });
    await control.queue.whenDrained();
  }

  private seats(): CarriedSeat[] {
    const { driver, roster, followers } = this.room;
    const players = [...roster.values()].filter(({ welcomed }) => welcomed);
    // One who has reloaded the page has a seat held too, for a client that will never come.
    const present = players.filter(
      ({ held, identity }) =>
        !held || !players.some((other) => !other.held && other.identity === identity),
    );
    const seats = new Map(
      this.circumstances.arrival?.seats?.all.map((seat) => [seat.sessionId, seat]),
    );
    // The room's own `onAuth` can be run again. A static one cannot, and Colyseus passes on what that gives as JSON.
    const canAskAgain = driver.room.onAuth !== Room.prototype.onAuth;
    for (const { client, identity, options } of present) {
      const { sessionId } = client;
      const auth: unknown =
        plainCopy(client.auth) ?? (canAskAgain ? undefined : jsonCopy(client.auth));
      const follows = followers.has(sessionId);
      seats.set(sessionId, {
        sessionId,
        identity,
        options: plainCopy(options) ?? jsonCopy(options),
        auth,
        follows,
      });
    }
    return [...seats.values()];
  }

  private mute(): void {
    this.isMuted = true;
    for (const client of this.room.driver.room.clients)
      wrap<Method>(
        client,
        "raw",
        (raw) =>
          (...args) =>
            this.isMuted ? undefined : raw(...args),
      );
  }

  private tell(address: Address | undefined): void {
    const { room, isMuted } = this;
    this.isMuted = false;
    for (const peer of [...room.gateway.members()]) {
      const { sessionId } = peer.client as Client;
      const reservation =
        address && reservationOf(address, sessionId, proofOf(room.secrets, sessionId));
      const move: MoveMessage = this.isSaved
        ? { ...ticketFor(room, sessionId), ...(reservation && { reservation }) }
        : { error: HAND_OVER_FAILED };
      if (room.followers.has(sessionId)) peer.send(MESSAGE.move, move);
      else if (!this.isSaved) peer.send(MESSAGE.error, HAND_OVER_FAILED);
    }
    this.isMuted = isMuted;
    // Colyseus would close each socket only after the game's `onLeave`, which the move need not wait for.
    for (const client of room.driver.room.clients) client.leave(SHUTDOWN_CODE);
  }
}
