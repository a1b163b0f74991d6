import type { Room } from "@colyseus/core";
import { randomAt } from "../../time/random.js";
import type { HeadlessPlayer } from "../headless/player.js";
import type { HeadlessRoom } from "../headless/room.js";
import { ignoringThrow } from "../headless/sandbox.js";
import type { Driver } from "./driver.js";
import type { DrivenClient, VerifySettings } from "./types.js";

/** Far more numbers than a driver draws in one tick. */
const DRAWS_PER_TICK = 2 ** 20;

/** The most by which a variable step is longer or shorter than the mean, as a share of it. */
const UNEVENNESS = 0.6;

/**
 * Calls the author's `drive`. When a tick is run again, what the clients sent the first time takes the
 * place of whatever they send now, so a driver that keeps state of its own still gives the same inputs.
 */
export class ScriptedClients<R extends Room> implements Driver {
  readonly clients: DrivenClient[] = [];
  interrupted = false;
  private readonly sent = new Map<number, (() => void)[]>();
  private sending: (() => void)[] = [];
  private repeating = false;

  constructor(
    private readonly headless: HeadlessRoom<R>,
    private readonly settings: VerifySettings<R>,
  ) {}

  create(): Promise<void> {
    return this.headless.start();
  }

  async seat(): Promise<void> {
    for (const options of this.settings.clients) await this.join(options);
  }

  readonly join = async (options?: unknown): Promise<DrivenClient> => {
    this.interrupted = true;
    const client = this.driven(await this.headless.join(options));
    this.clients.push(client);
    return client;
  };

  async send(tick: number, again: boolean): Promise<boolean> {
    this.repeating = again;
    this.sending = again ? [...(this.sent.get(tick) ?? [])] : [];
    if (!again) this.sent.set(tick, this.sending);
    let draws = tick * DRAWS_PER_TICK;
    const random = (): number => randomAt(this.settings.seed + 1, draws++);
    const { clients, headless } = this;
    const join = again ? async (): Promise<DrivenClient> => clients[clients.length - 1] : this.join;
    await this.settings.drive?.({ room: headless.room, clients, tick, random, join });
    if (again) for (const send of this.sending) ignoringThrow(send);
    return Boolean(this.sent.get(tick)?.length);
  }

  advance(tick: number, again: boolean): void {
    const { headless } = this;
    ignoringThrow(() => headless.advance(this.lengthOf(tick)));
    if (!again) headless.time.expireHolds();
    ignoringThrow(() => headless.patch());
  }

  interruptsAfter(): boolean {
    return false;
  }

  /** A real interval is never on time. With even steps, an accumulator would always be left empty. */
  private lengthOf(tick: number): number {
    const { runtime, time } = this.headless;
    if (runtime.runtimeState.loop?.fixed) return time.stepMs;
    const meanMs = this.settings.tickMs ?? time.stepMs;
    if (!runtime.callbacks.stepping) return meanMs;
    const endOf = (nth: number): number => {
      const lateness = nth === 0 ? 0 : (randomAt(this.settings.seed + 4, nth) - 0.5) * UNEVENNESS;
      const ms = (nth + lateness) * meanMs;
      // Colyseus's clock counts whole milliseconds.
      return meanMs >= 4 ? Math.round(ms) : ms;
    };
    return endOf(tick) - endOf(tick - 1);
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
      this.interrupted = true;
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
