import { DoOverError } from "../../shared/errors.js";
import type { Command } from "../../shared/protocol.js";
import {
  RECORDING_SCHEMA,
  checkOptions,
  type CommonOptions,
  type Settings,
} from "../control/config/options.js";
import type { Peer } from "../gateway/gateway.js";
import { relinkOwnEncoders } from "../schema/own-encoder.js";
import { DoOverApi } from "./doover-api.js";
import { track } from "./recordings.js";

/** A client of a `Recording`, on any transport. */
export interface RecordingClient {
  /** Who this is, as `pausedBy` shows it. */
  id: string;
  send(type: string, payload: unknown): void;
}

/** The server's end of one client's `connect`. */
export interface Connection {
  /** Hand it every message from the client. It takes DoOver's own, and says whether this was one. */
  receive(type: string, payload: unknown): boolean;
  /** The client has left. Say `dropped` if its connection was lost, for `pauseOnDropSeconds`. */
  close(how?: { dropped?: boolean }): void;
}

export interface RecordingOptions<Client = RecordingClient> extends CommonOptions<Client> {
  /** Any object graph. */
  world: object;
}

/** A rewind for any loop over any world. Call `capture` after each step, unless `frozen`. */
export class Recording<Client extends RecordingClient = RecordingClient> extends DoOverApi {
  /** Whether the game hands its own messages to `receive`. Until it does, any capture may be a move. */
  private hearsMessages = false;
  /** One has come since the last capture. */
  private hasMessage = false;

  constructor(options: RecordingOptions<Client>) {
    const settings = checkOptions<Settings<Client>>(RECORDING_SCHEMA, options, "Recording");
    super(settings);
    const { world } = options;
    const { context, gateway } = this.parts;
    context.attach({}, () => ({
      world,
      timerOwner: world,
      describe: () => ({ kind: "world" }),
      members: () => gateway.members(),
      restore: relinkOwnEncoders,
      // A marker records what has changed so far as a tick of its own.
      onGameCommand: ({ name }: Command) => name === "mark" && this.noteMove(true),
    }));
    track(this);
  }

  /** Lets `deltaMs` of match time pass, runs the timers that are due, and records one tick. */
  capture(deltaMs: number): void {
    if (!(deltaMs >= 0 && deltaMs < Infinity) || typeof deltaMs !== "number") {
      throw new DoOverError(
        "bad_argument",
        `A tick cannot last ${String(deltaMs)} ms. Give \`capture\` its length.`,
      );
    }
    const { match } = this.parts;

    if (match.frozen) return;
    match.clock.pendingMs += deltaMs;
    match.runAtomically(this.tick);
  }

  /** Made once, so that an idle tick allocates nothing. */
  private readonly tick = (): void => {
    const { match } = this.parts;
    this.noteMove(match.clock.due() !== undefined);
    this.hasMessage = false;
    try {
      for (let timer = match.clock.due(); timer; timer = match.clock.due()) match.clock.fire(timer);
    } finally {
      match.capture("step");
    }
  };

  private noteMove(sharesTick: boolean): void {
    const { moves } = this.parts.match;
    if (this.hearsMessages && !this.hasMessage) return;
    moves.begin();
    moves.handled(sharesTick);
  }

  /** Serves one client, whose `connect()` and `<doover-bar>` then work as they do with Colyseus. */
  connect(client: Client): Connection {
    const { gateway, match } = this.parts;
    const send = (type: string, payload: unknown): void => {
      try {
        client.send(type, payload);
      } catch (error) {
        match.reporter.log(
          "debug",
          { err: error, client: client.id },
          "A client could not be sent to",
        );
      }
    };
    const heard = (): void => {
      this.hearsMessages = this.hasMessage = true;
    };
    const peer: Peer<Client> = { client, identity: String(client.id), send };
    match.addPlayer(peer.identity);
    gateway.add(peer);
    return {
      receive(type, payload) {
        const isOurs = typeof type === "string" && type.startsWith("__doover:");
        if (isOurs) gateway.receive(peer, type, payload);
        else if (!match.frozen) heard();
        return isOurs;
      },
      close(how) {
        if (how?.dropped === true) gateway.dropped(peer);
        gateway.remove(peer);
      },
    };
  }
}
