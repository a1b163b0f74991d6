import type { Room } from "@colyseus/core";
import { randomAt } from "../../time/random.js";
import type { Drive, DrivenClient } from "./types.js";
import type { HeadlessPlayer } from "../headless/player.js";
import type { HeadlessRoom } from "../headless/room.js";
import { ignoringThrow } from "../headless/sandbox.js";

/** Far more numbers than a driver draws in one tick. */
const DRAWS_PER_TICK = 2 ** 20;

/**
 * Calls the author's `drive`. When a tick is run again, what the clients sent the first time takes the
 * place of whatever they send now, so a driver that keeps state of its own still gives the same inputs.
 */
export class ScriptedClients<R extends Room> {
  readonly clients: DrivenClient[] = [];
  /** Someone has joined, dropped, come back or left since this was last unset. */
  connectionsChanged = false;
  private readonly sent = new Map<number, (() => void)[]>();
  private sending: (() => void)[] = [];
  private repeating = false;

  constructor(
    private readonly headless: HeadlessRoom<R>,
    private readonly drive: Drive<R> | undefined,
    private readonly seed: number,
  ) {}

  readonly join = async (options?: unknown): Promise<DrivenClient> => {
    this.connectionsChanged = true;
    const client = this.driven(await this.headless.join(options));
    this.clients.push(client);
    return client;
  };

  async run(tick: number, again: boolean): Promise<void> {
    this.repeating = again;
    this.sending = again ? [...(this.sent.get(tick) ?? [])] : [];
    if (!again) this.sent.set(tick, this.sending);
    let draws = tick * DRAWS_PER_TICK;
    const random = (): number => randomAt(this.seed, draws++);
    const { clients, headless } = this;
    const join = again ? async (): Promise<DrivenClient> => clients[clients.length - 1] : this.join;
    await this.drive?.({ room: headless.room, clients, tick, random, join });
    if (again) for (const send of this.sending) ignoringThrow(send);
  }

  forget(tick: number): void {
    this.sent.delete(tick);
  }

  private driven(player: HeadlessPlayer): DrivenClient {
    const sends =
      <Args extends unknown[]>(method: (...args: Args) => void) =>
      (...args: Args): void => {
        const copy = this.repeating ? args : structuredClone(args);
        const send = (): void => method.apply(player, copy);
        if (!this.repeating) this.sending.push(send);
        const now = this.repeating ? this.sending.shift() : send;
        // Only a message runs the game's code, which reports its own exceptions.
        if (now && method === (player.input as unknown)) now();
        else if (now) ignoringThrow(now);
      };
    const changes = (method: () => Promise<void>) => async (): Promise<void> => {
      if (this.repeating) return;
      this.connectionsChanged = true;
      await method.call(player);
    };
    return {
      sessionId: player.sessionId,
      get connected(): boolean {
        return player.connected;
      },
      send: sends(player.send),
      sendBytes: sends(player.sendBytes),
      request: sends(player.request),
      input: sends(player.input),
      drop: changes(player.drop),
      reconnect: changes(player.reconnect),
      leave: changes(player.leave),
    };
  }
}
