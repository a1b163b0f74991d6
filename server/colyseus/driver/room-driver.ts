import {
  ClientState,
  Delayed as Timer,
  Room,
  updateLobby,
  type Client,
  type ISendOptions,
} from "@colyseus/core";
import { DoOverError } from "../../../shared/errors.js";
import type { Prediction } from "./prediction.js";
import { wrap } from "./wrap.js";

export const SUPPORTED = "Colyseus 0.16, 0.17 and 0.18";

/** A timer of `room.clock`. */
export interface Delayed {
  handler: unknown;
  time: number;
  /** 0 is an interval, 1 a timeout, and 2 an awaited `duration`. */
  type: number;
  active: boolean;
  paused: boolean;
  elapsedTime: number;
  tick(deltaMs: number): void;
}

/** The private members of a room that every supported version has. */
export interface RoomInternals {
  __init(): void;
  _serializer: {
    encoder?: object;
    handshake?(): Uint8Array | undefined;
    applyPatches(clients: unknown, state: unknown): boolean;
  };
  _simulationInterval: NodeJS.Timeout | undefined;
  _autoDisposeTimeout: NodeJS.Timeout | undefined;
  _internalState: number;
  _lockedExplicitly: boolean;
  _events: {
    once(name: "disconnect", listener: () => void): unknown;
    emit(name: "dispose"): unknown;
  };
  _reconnections: Record<string, unknown>;
  _onMessage(client: Client, frame: Uint8Array): void;
  _onJoin(client: Client, context: object, how?: { reconnectionToken: string }): Promise<void>;
  _onLeave(client: Client, code?: number): Promise<void>;
  _reserveSeat(
    sessionId: string,
    options: unknown,
    auth: unknown,
    seconds?: number,
  ): Promise<boolean>;
  resetAutoDisposeTimeout(): void;
  broadcastMessageType(type: string | number, data: unknown, options?: object): void;
}

/** Its type lists every member, so that none can be used without being checked. */
export type Members<Internals> = Record<keyof Internals, true>;

const ROOM: Members<RoomInternals> = {
  __init: true,
  _serializer: true,
  _simulationInterval: true,
  _autoDisposeTimeout: true,
  _internalState: true,
  _lockedExplicitly: true,
  _events: true,
  _reconnections: true,
  _onMessage: true,
  _onJoin: true,
  _onLeave: true,
  _reserveSeat: true,
  resetAutoDisposeTimeout: true,
  broadcastMessageType: true,
};
const DELAYED: Members<Delayed> = {
  handler: true,
  time: true,
  type: true,
  active: true,
  paused: true,
  elapsedTime: true,
  tick: true,
};

/** The private members of a client that every supported version has. */
export interface ClientInternals {
  /** What waits to be sent until it has joined. Unset from then on. */
  _enqueuedMessages?: Uint8Array[];
  _afterNextPatchQueue?: unknown[];
}

/** What the matchmaker knows of a room. */
export interface Listing {
  roomId?: string;
  private?: boolean;
  metadata?: unknown;
}

/**
 * Throws unless the installed Colyseus has these private members. One that it only sets later, or on
 * another object, is looked for in the source of `Class`.
 */
export function requireCoreMembers(
  what: string,
  owner: object,
  names: string[],
  Class?: object,
): void {
  const lacks = (name: string): boolean =>
    !(name in owner) && !String(Class ?? "").includes(`.${name}`);
  const missing = names.filter(lacks);
  if (missing.length === 0) return;
  throw new DoOverError(
    "unsupported",
    `This Colyseus has no ${what}.${missing.join(", ")}. DoOver supports ${SUPPORTED}.`,
  );
}

export const alreadyAttached = (): DoOverError =>
  new DoOverError(
    "bad_option",
    "This room already has a DoOver. Add it once, by `DoOver.attach` or in `plugins`.",
  );

/** Everything about a room that differs between versions of `@colyseus/core`. Each version has a subclass. */
export abstract class RoomDriver {
  /** The fields that Colyseus gives a room after it is made. */
  abstract readonly lateFields: string[];
  /** The methods that set a step loop, with a variable and a fixed step. */
  readonly loopMethods: { variable: string; fixed?: string } = {
    variable: "setSimulationInterval",
  };
  /** Other methods that set a real interval, which a headless room must do without. */
  readonly intervalMethods: string[] = [];
  /** Whether `onDrop` and `onReconnect` are hooks. */
  abstract readonly hasDropHooks: boolean;
  /** Its SDK warns of each message that has no handler, so DoOver's go only to a client that asks for them. */
  readonly sdkWarns: boolean = false;
  /** The bits of a frame's first byte that say its kind. */
  readonly frameMask: number = 0xff;
  /** `defineInput` and lag compensation, where the version has them. */
  readonly prediction: Prediction | undefined;

  constructor(readonly room: Room) {}

  get internals(): RoomInternals {
    return this.room as unknown as RoomInternals;
  }

  abstract get listing(): Listing;
  abstract set listing(listing: Listing);

  abstract get reservedSeats(): Record<string, unknown[]>;

  protected abstract get reservationTimers(): Record<string, NodeJS.Timeout>;

  /** Throws unless the room has every private member that DoOver uses. */
  check(): void {
    const { room } = this;
    requireCoreMembers("Room", room, [...Object.keys(ROOM), ...this.ownMembers()], Room);
    requireCoreMembers("Clock", room.clock, ["delayed", "now"]);
    requireCoreMembers("Delayed", Timer.prototype, [...Object.keys(DELAYED), "args"], Timer);
  }

  /** Has `install` called once, when the room is set up and before any of the game's hooks. */
  attach(_plugin: object, install: () => void): void {
    wrap<() => void>(this.room, "__init", (init) => () => {
      install();
      init();
    });
  }

  /** Which argument of `onMessage` is the handler, as opposed to a validator. */
  handlerIndexIn(args: unknown[]): number {
    return args.findLastIndex((arg) => typeof arg === "function");
  }

  /** The close code, given the second argument of a leave hook. */
  closeCodeOf(argument: unknown): number {
    return argument as number;
  }

  /** The second argument of a leave hook, given the close code. */
  leaveArgumentOf(code: number | undefined): unknown {
    return code;
  }

  /**
   * Tells Colyseus whether a client's next message begins a new second of `maxMessagesPerSecond`, and
   * says whether it will let that message through.
   */
  abstract countMessage(client: Client, isNewSecond: boolean): boolean;

  /** Answers a request that a pause holds off. Only a version that has requests has this. */
  refuseRequest?(client: Client, requestId: number): void;

  /** Replaces the matchmaker's metadata whole, where `setMetadata` would merge it. */
  replaceMetadata(metadata: unknown): Promise<void> {
    this.listing.metadata = undefined;
    return this.room.setMetadata(metadata);
  }

  /** A listing that no matchmaker knows of, for a room whose clients are not real. */
  abstract unlisted(): Listing;

  /** Takes the room off the matchmaker for good, so that its closing cannot remove another room with the same id. */
  async unlist(): Promise<void> {
    const { metadata } = this.listing;
    updateLobby(this.room, true);
    const removal = this.removeListing();
    this.listing = Object.assign(this.unlisted(), { metadata });
    await removal;
  }

  protected abstract removeListing(): unknown;

  /** Stops waiting for anyone who has yet to join. Until then not even `disconnect` disposes of the room. */
  dropReservations(): void {
    const { internals, reservedSeats, reservationTimers } = this;
    for (const [sessionId, [, , isConsumed, isHeld]] of Object.entries(reservedSeats)) {
      if (isConsumed || isHeld) continue;
      clearTimeout(reservationTimers[sessionId]);
      delete reservedSeats[sessionId];
    }
    clearTimeout(internals._autoDisposeTimeout);
    internals._autoDisposeTimeout = undefined;
  }

  /** What a transport's client does with a frame, for a headless one. */
  enqueue(client: Client & ClientInternals, frame: Uint8Array, options?: ISendOptions): void {
    if (options?.afterNextPatch) client._afterNextPatchQueue?.push([client, [frame]]);
    else if (client.state !== ClientState.JOINED) client._enqueuedMessages?.push(frame);
    else client.raw(frame);
  }

  /** The private members of rooms and clients that only this version's driver uses. */
  protected abstract ownMembers(): string[];
}
