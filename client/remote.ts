import { Emitter } from "../shared/emitter.js";
import { DoOverError, asDoOverError } from "../shared/errors.js";
import { limits } from "../shared/limits.js";
import {
  HAND_OVER_FAILED,
  MESSAGE,
  SHUTDOWN_CODE,
  type ClipMessage,
  type CommandName,
  type ErrorMessage,
  type HandOverStage,
  type HelloMessage,
  type JumpMessage,
  type Marker,
  type MarkersMessage,
  type MoveMessage,
  type ReplyMessage,
  type Status,
  type StatusMessage,
  type TapeSummary,
  type TicketMessage,
} from "../shared/protocol.js";
import { follow, type ClientLike } from "./follow.js";
import { Prediction } from "./prediction.js";

/** A room of @colyseus/sdk or colyseus.js, or any other pair of functions that carries typed messages. */
export interface RoomLike {
  send(type: string, payload?: unknown): unknown;
  /** May return a function that unsubscribes. */
  onMessage(type: string, callback: (payload: unknown) => void): unknown;
  onLeave?(callback: (code?: number) => void): unknown;

  onDrop?(callback: () => void): unknown;
  onReconnect?(callback: () => void): unknown;
  clock?: object;
}

export interface ConnectOptions<Room = RoomLike> {
  /** The SDK's `Client`. With it, the remote follows a match that is handed over to another server. */
  client?: ClientLike<Room>;
  /** The state's class, if the room was joined with one. */
  rootSchema?: unknown;
}

export interface RemoteEvents<Room = RoomLike> {
  /** The status, this client's permissions or its connection changed. */
  status: Status;
  /** Play has resumed. Input was dropped while the match was frozen, so send the pressed keys again. */
  resumed: Status;
  /** The state has just moved by a seek, a commit or a cancel, and not by play. Snap to it. */
  jump: JumpMessage;
  /** Something failed in the background, such as the tape's store. Only hosts are told, unless the match is lost. */
  error: ErrorMessage;
  clip: ClipMessage;
  /** The match now runs in this SDK room, and so does this remote. Set the game's own handlers on it at once. */
  moved: { room: Room };
}

/** `list` gives tapes and every other command a status. Text known only at run time may be either. */
type Answer<Text extends string> = string extends Text
  ? Status | TapeSummary[]
  : Lowercase<Text> extends `${"" | "/rewind "}list`
    ? TapeSummary[]
    : Status;

interface Pending {
  resolve(answer: Status | TapeSummary[]): void;
  reject(error: DoOverError): void;
  timer: ReturnType<typeof setTimeout>;
}

/** Long enough for a slice to prepare, or a slow store to save. */
const TIMEOUT_MS = 60_000;

/** The close codes of a connection that neither side meant to end. */
const LOST_CODES: unknown[] = [1001, 1005, 1006];

// Every remote on a room hears every reply. They share this counter, and its random start keeps
// two bundled copies of this file apart as well.
let nextId = Math.floor(Math.random() * 2 ** 30);

const isFrozen = ({ state }: Status): boolean =>
  state === "paused" || state === "scrubbing" || state === "reviewing";
const isLive = ({ state }: Status): boolean =>
  state === "recording" || state === "paused" || state === "scrubbing";
const showsPast = ({ state }: Status): boolean => state === "scrubbing" || state === "reviewing";
const isJump = (from: Status, to: Status): boolean =>
  from.state !== "idle" &&
  (showsPast(from) || showsPast(to)) &&
  !from.playing &&
  from.tick !== to.tick;

const disconnected = (): DoOverError =>
  new DoOverError("disconnected", "The room is not connected. Rejoin it, then check the status.");

function idleStatus(): Status {
  return {
    state: "idle",
    tick: 0,
    headTick: 0,
    oldestTick: 0,
    timeMs: 0,
    headTimeMs: 0,
    oldestTimeMs: 0,
    markers: [],
    nearestMarker: null,
    take: 1,
    pausedBy: null,
    by: null,
    playing: false,
    speed: 1,
    durableTick: -1,
    resumeInMs: null,
    loading: false,
    tapeId: null,
  };
}

/** One client's view of a match's rewind, and its way to command it. Made by `connect`. */
export class Remote<Room extends RoomLike = RoomLike> {
  readonly #options: ConnectOptions<Room>;
  #room!: RoomLike;
  #prediction!: Prediction;
  readonly #pending = new Map<number, Pending>();
  readonly #events = new Emitter<RemoteEvents<RoomLike>>((error, name) =>
    console.error(`A DoOver "${name}" listener failed:`, error),
  );
  #unsubscribes: unknown[] = [];
  #last: StatusMessage = { status: idleStatus(), you: "", can: [], nowMs: Date.now() };
  #heardAt = performance.now();
  /** Set while the server sends markers apart from the status. */
  #markers: Marker[] | undefined;
  /** A server that has never sent markers apart is too old to announce jumps. */
  #announcesJumps = false;
  #link: "open" | "dropped" | "closed" = "open";

  #ticket: TicketMessage | undefined;
  /** Set while it looks for the match's new room. */
  #search: AbortController | undefined;

  constructor(room: RoomLike, options: ConnectOptions<Room> = {}) {
    this.#options = options;
    this.#attach(room);
  }

  /** The latest status heard: idle until the first. */
  get status(): Status {
    return this.#last.status;
  }

  /** How long ago `status` was heard. Its times and countdowns have run on by this much. */
  get statusAgeMs(): number {
    return performance.now() - this.#heardAt;
  }

  /** This client's identity, as `pausedBy` would give it. Empty until the first status. */
  get you(): string {
    return this.#last.you;
  }

  /** This client's role, where the room has roles. */
  get role(): string | undefined {
    return this.#last.role;
  }

  /** Timed pauses that this client's side has left, where the room has a quota. */
  get pausesLeft(): number | undefined {
    return this.#last.pausesLeft;
  }

  /** True while the game is frozen: paused, scrubbing or reviewing. */
  get frozen(): boolean {
    return isFrozen(this.status);
  }

  /** False while the connection is down, and for good after leaving or `close()`. */
  get connected(): boolean {
    return this.#link === "open";
  }

  /** True while the connection is down and the SDK is trying to get it back, or the match is being followed. */
  get reconnecting(): boolean {
    return this.#link === "dropped";
  }

  /** Whether this client is permitted a command. The state may still be wrong for it. */
  can(name: CommandName): boolean {
    return this.#last.can.includes(name);
  }

  /** The match's `Date.now()`, which stands still while frozen and goes back with a rewind. */
  now(): number {
    return Math.round(this.#last.nowMs + (this.frozen ? 0 : this.statusAgeMs));
  }

  /** Runs a command as a host would type it. Rejects with a `DoOverError` if it is refused. */
  run<Text extends string>(text: Text): Promise<Answer<Text>>;
  run(text: string): Promise<Status | TapeSummary[]> {
    return new Promise((resolve, reject) => {
      if (typeof text !== "string") {
        throw new DoOverError("bad_argument", 'A command is text, such as "back 5".');
      }
      if (text.length > limits.commandLength) {
        const message = `That command has ${text.length} characters. Use at most ${limits.commandLength}.`;
        throw new DoOverError("too_long", message);
      }
      // The SDK would queue it, and a commit must not land minutes after it was meant.
      if (!this.connected) throw disconnected();
      const id = nextId++;
      const timer = setTimeout(() => {
        const message = `No reply in ${TIMEOUT_MS / 1000} s. Check that the room has the DoOver plugin.`;
        this.#take(id)?.reject(new DoOverError("timeout", message));
      }, TIMEOUT_MS);
      this.#pending.set(id, { resolve, reject, timer });
      try {
        this.#room.send(MESSAGE.command, { id, text });
      } catch (error) {
        this.#take(id)?.reject(asDoOverError(error, "disconnected", "Sending the command failed"));
      }
    });
  }

  /** Listens for an event, until the returned function is called. */
  on<Name extends keyof RemoteEvents>(
    name: Name,
    listener: (value: RemoteEvents<Room>[Name]) => void,
  ): () => void {
    return this.#events.on(name, (value) => listener(value as RemoteEvents<Room>[Name]));
  }

  /** Stops listening to the room, without leaving it, and following its match. Pending commands reject. */
  close(): void {
    this.#lose("closed");
    this.#events.clear();
    this.#search?.abort();
    this.#detach();
  }

  #attach(room: RoomLike): void {
    this.#room = room;
    this.#prediction = Prediction.of(room);
    this.#markers = undefined;
    this.#unsubscribes = [
      this.#listen<StatusMessage>(MESSAGE.status, (message) => this.#update(message)),
      this.#listen<ReplyMessage>(MESSAGE.reply, (reply) => this.#settle(reply)),
      this.#listen<ErrorMessage>(MESSAGE.error, (error) => this.#events.emit("error", error)),
      this.#listen<ClipMessage>(MESSAGE.clip, (clip) => this.#events.emit("clip", clip)),
      this.#listen<JumpMessage>(MESSAGE.jump, (jump) => this.#events.emit("jump", jump)),
      this.#listen<MarkersMessage>(MESSAGE.markers, (change) => this.#changeMarkers(change)),
      this.#listen<TicketMessage>(MESSAGE.ticket, (ticket) => (this.#ticket = ticket)),
      this.#listen<MoveMessage>(MESSAGE.move, (move) =>
        "error" in move ? this.#fail(move.error) : (this.#ticket = move),
      ),
    ];
    room.onLeave?.((code) => void this.#left(code));
    room.onDrop?.(() => this.#lose("dropped"));
    // The SDK finishes its handshake just after this callback, and the hello must follow that.
    room.onReconnect?.(() => queueMicrotask(() => this.#hello()));
    this.#hello();
  }

  /** Follows the match if it has moved, or may have while this client's connection was down. */
  async #left(code: number | undefined): Promise<void> {
    const { client, rootSchema } = this.#options;
    const ticket = this.#ticket;
    const { handOver } = this.status;
    // A new room may be shut down in its turn before it has said a word.
    const isMoving = handOver === "moving" || (handOver !== undefined && code === SHUTDOWN_CODE);
    const isLost = this.reconnecting || LOST_CODES.includes(code);
    if (!client || !ticket || this.#link === "closed" || !(isMoving || isLost)) return this.close();
    const { signal } = (this.#search = new AbortController());
    const giveUp = (): void => (isMoving ? this.#fail(HAND_OVER_FAILED) : this.close());
    const timer = setTimeout(giveUp, ticket.waitMs);
    signal.addEventListener("abort", () => clearTimeout(timer));
    this.#lose("dropped");
    const onWait = (): void => void (isMoving && this.#setStage("waiting"));
    const room = await follow(ticket, { client, rootSchema, onWait, signal });
    clearTimeout(timer);
    if (signal.aborted) return void (room as { leave?(): unknown } | undefined)?.leave?.();
    if (!room) return giveUp();
    // The ticket is good for the next move too, and its reservation is not.
    this.#ticket = { roomName: ticket.roomName, ticket: ticket.ticket, waitMs: ticket.waitMs };
    this.#detach();
    this.#attach(room);
    this.#events.emit("moved", { room });
  }

  #setStage(handOver: HandOverStage): void {
    if (this.status.handOver === handOver) return;
    this.#last = { ...this.#last, status: { ...this.status, handOver } };
    this.#events.emit("status", this.status);
  }

  #fail(error: ErrorMessage): void {
    this.#setStage("failed");
    this.#events.emit("error", error);
    this.close();
  }

  #detach(): void {
    this.#prediction.setFrozen(false);
    for (const unsubscribe of this.#unsubscribes.splice(0)) {
      if (typeof unsubscribe === "function") unsubscribe();
    }
  }

  #listen<Payload>(type: string, handle: (payload: Payload) => void): unknown {
    return this.#room.onMessage(type, (payload) => {
      if (this.#link !== "closed" && payload) handle(payload as Payload);
    });
  }

  #hello(): void {
    if (this.#link === "closed") return;
    this.#link = "open";
    const follows = this.#options.client && { follows: true };
    this.#room.send(MESSAGE.hello, { markersOnce: true, ...follows } satisfies HelloMessage);
  }

  #lose(link: "dropped" | "closed"): void {
    if (this.#link === "closed") return;
    this.#link = link;
    for (const id of this.#pending.keys()) this.#take(id)?.reject(disconnected());
    this.#events.emit("status", this.status);
  }

  #take(id: number): Pending | undefined {
    const pending = this.#pending.get(id);
    clearTimeout(pending?.timer);
    this.#pending.delete(id);
    return pending;
  }

  #settle(reply: ReplyMessage): void {
    const pending = this.#take(reply.id);
    if (!pending) return;
    if ("error" in reply) {
      pending.reject(new DoOverError(reply.error.code, reply.error.message));
      return;
    }
    // A reply has no clock of its own, but on one timeline the clock moves with the position.
    const { status } = reply;
    const nowMs =
      isLive(status) && isLive(this.status)
        ? this.#last.nowMs + status.timeMs - this.status.timeMs
        : this.now();
    this.#update({ ...this.#last, status, nowMs });
    pending.resolve(reply.tapes ?? this.status);
  }

  #changeMarkers({ from, to, added, tail }: MarkersMessage): void {
    this.#announcesJumps = true;
    const old = this.#markers ?? [];
    this.#markers = [...old.slice(from, to), ...added, ...old.slice(old.length - tail)];
  }

  #update(message: StatusMessage): void {
    const resumed = this.frozen && !isFrozen(message.status);
    const jumped = !this.#announcesJumps && isJump(this.status, message.status);
    // An older remote on the same room has asked for markers in every status.
    if (message.status.markers?.length > 0) this.#markers = undefined;
    const status = this.#markers ? { ...message.status, markers: this.#markers } : message.status;
    this.#last = { ...message, status };
    this.#heardAt = performance.now();
    this.#prediction.setFrozen(this.frozen);
    this.#events.emit("status", status);
    if (jumped) this.#events.emit("jump", { tick: status.tick, timeMs: status.timeMs });
    if (resumed) this.#events.emit("resumed", status);
  }
}

/** Connects to the rewind of a room that has been joined. */
export function connect<Room extends RoomLike>(
  room: Room,
  options: ConnectOptions<RoomLike> = {},
): Remote<Room> {
  if (typeof room?.send !== "function" || typeof room.onMessage !== "function") {
    const message = "connect() needs a joined room, or { send, onMessage }. Await the join first.";
    throw new DoOverError("bad_argument", message);
  }
  const client = Object(options).client as ConnectOptions["client"];
  if (client !== undefined && typeof client?.consumeSeatReservation !== "function") {
    const message = "connect(room, { client }) needs the SDK's Client that joined the room.";
    throw new DoOverError("bad_argument", message);
  }
  return new Remote(room, { ...options } as ConnectOptions<Room>);
}
