/** The private members of `@colyseus/core` 0.18 that DoOver relies on. */
import { DoOverError } from "../../../shared/errors.js";
import { requireMembers } from "../../schema/require-members.js";
import { checkSchema, treeOf, type Encoder } from "../../schema/v5/internals.js";

export interface Serializer {
  encoder?: Encoder;
  needFullEncode: boolean;
  reset(state: unknown): void;
  applyPatches(clients: unknown, state: unknown, timing?: { sNow: number }): boolean;
}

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

export interface ClientInternals {
  _messageCountResetsAt?: number;
  _numMessagesLastSecond?: number;
  _input?: { toJSON(): object };
  _inputBuffer?: {
    size: number;
    consumedCount: number;
    _lastRenderTime: number;
    _lastReckonTime: number;
    drain(options: { idle: false }): unknown;
  };
}

/** What reaches `defineInput`'s buffers, once it is decoded. */
export interface InputController {
  api: object;
  allocate(client: object): void;
  register(sessionId: string, client: object): void;
  release(sessionId: string): void;
  capture(client: object, renderTime?: number, reckonTime?: number, seq?: number): void;
}

/** What the matchmaker and a transport do to a room, which a headless one does for itself. */
export interface HostingInternals {
  __init(): void;
  _listing: object;
  _internalState: number;
  _events: {
    once(name: "disconnect", listener: () => void): unknown;
    emit(name: "dispose"): unknown;
  };
  _reservedSeats: Record<string, unknown[]>;
  _reconnections: Record<string, unknown>;
  _serializer: Serializer & { handshake?(): Uint8Array | undefined };
  _reserveSeat(sessionId: string, options: unknown, auth: unknown): Promise<boolean>;
  _onJoin(client: object, context: object, how?: { reconnectionToken: string }): Promise<void>;
  _onLeave(client: object, code?: number): Promise<void>;
}

export const hostingOf = (room: object): HostingInternals => room as HostingInternals;

/** The private methods with which a room sets real timers. */
export const ARM_AUTO_DISPOSE = "resetAutoDisposeTimeout";
export const ARM_UNRELIABLE_PATCHES = "_armUnreliablePatches";

export interface LagCompensation {
  groups: { entities(): Iterable<object> }[];
  record(now: number): void;
}

export interface RoomInternals {
  _serializer: Serializer;
  _simulationInterval: NodeJS.Timeout | undefined;
  _inputController: InputController | undefined;
  _timelineMode(): object | undefined;
  _onMessage(client: unknown, buffer: Uint8Array): void;
}

/** The private methods that the plugin wraps on each room. */
export const RECEIVE = "_onMessage";

export const internalsOf = (room: object): RoomInternals => room as RoomInternals;
export const clientInternals = (client: object): ClientInternals => client as ClientInternals;

/** Fields that Colyseus gives a room after it is made. */
export const LATE_ROOM_FIELDS = [
  ...["presence", "plugins", "messages", "_listing", "_autoPlugins", "_inputController"],
  ...["_simulationInterval", "_autoDisposeTimeout", "onAuth"],
];

/** Forgets the positions that lag compensation kept on an entity. */
export function dropLagHistory(entity: object): void {
  for (const symbol of Object.getOwnPropertySymbols(entity)) {
    if (symbol.description === "rewind.history")
      (entity as Record<symbol, unknown>)[symbol] = undefined;
  }
}

export function checkRoom(room: { state?: unknown; clock: object }): void {
  requireMembers("Room", room, ["_serializer", RECEIVE, "setFixedTimestep"]);
  requireMembers("Clock", room.clock, ["delayed", "now"]);
  if (!treeOf(room.state)) return;
  checkSchema(room.state as object);
  if (!internalsOf(room)._serializer.encoder) {
    throw new DoOverError(
      "unsupported",
      "This room has a serializer of its own. DoOver needs SchemaSerializer.",
    );
  }
}
