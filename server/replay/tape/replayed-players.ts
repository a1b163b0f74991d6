import { ClientState, Room, type Client } from "@colyseus/core";
import type { Entrant, RecordedPlayer } from "../../colyseus/inputs/types.js";
import { enrol, type LivePlayer } from "../../colyseus/players/roster.js";
import { flushMicrotasks } from "../../scheduling/flush-microtasks.js";
import { TIMED_OUT, within } from "../../scheduling/timeout.js";
import type { HeadlessClient } from "../headless/client.js";
import type { DrivenRoom } from "../headless/driven-room.js";
import { noAuthContext, type HeadlessPlayer } from "../headless/player.js";

/** Gives a replayed player their `client.auth`, which no tape holds. */
export type AuthSource = (options: unknown, sessionId: string) => unknown;

const AUTH_MS = 1000;
const ignore = (): void => undefined;

/**
 * The players of a tape, who come and go when it says. Nothing here waits for the game's hooks, which
 * may themselves be waiting for something later on the tape.
 */
export class ReplayedPlayers {
  /** By session id: what a drop hook that was first called in a discarded take was waiting for. */
  readonly comebacks = new Map<string, Promise<Client>>();
  private readonly room: Room;
  private readonly onAuth: ((client: Client, options: unknown) => unknown) | undefined;

  constructor(
    private readonly headless: DrivenRoom,
    private readonly authSource: AuthSource | undefined,
    private readonly remark: (note: string) => void,
  ) {
    const room = (this.room = headless.room);
    const { onAuth } = room;
    if (onAuth !== Room.prototype.onAuth)
      this.onAuth = (client, options) =>
        onAuth.call(room, client, options, noAuthContext() as never);
    // Whoever is on the tape was let in, whatever `onAuth` would say today.
    Object.defineProperty(room, "onAuth", {
      value: Room.prototype.onAuth,
      enumerable: false,
      configurable: true,
    });
  }

  get(sessionId: string): HeadlessPlayer | undefined {
    return this.headless.players.get(sessionId);
  }

  async join(entrant: Entrant): Promise<void> {
    const { client: sessionId, options } = entrant;
    const player = await this.make(entrant);
    const { internals, reservedSeats } = this.headless.driver;
    if (!(await internals._reserveSeat(sessionId, options, player.client.auth)))
      reservedSeats[sessionId] = [options, player.client.auth, false, false];
    player.enter().catch(ignore);
  }

  /** One who is gone already was sent away by the game's code, here as on the tape. */
  part(hook: "drop" | "leave", sessionId: string, code?: number): void {
    const client = this.room.clients.find((one) => one.sessionId === sessionId);
    if (!client) return;
    // In this state Colyseus calls `onLeave`, whatever the code.
    if (hook === "leave") client.state = ClientState.RECONNECTING;
    this.headless.driver.internals._onLeave(client, code).catch(ignore);
  }

  reconnect(sessionId: string): void {
    if (this.headless.time.holds.has(sessionId)) this.get(sessionId)?.reconnect().catch(ignore);
    else this.remark(`${sessionId} reconnected on the tape, but no seat was being held.`);
  }

  /**
   * Starts the drop hooks that a discarded take left waiting, which go on when their wait ends. It says
   * whether there were any, in which case what they have done so far must be undone, as the commit did.
   */
  async dropAsDiscarded(present: RecordedPlayer[]): Promise<boolean> {
    const { callbacks, connections } = this.headless.runtime;
    const dropped = present.filter((one) => one.held && !connections.roster.get(one.client)?.held);
    callbacks.gatherings++;
    for (const one of dropped) {
      if (!connections.roster.has(one.client)) await this.join(one).then(flushMicrotasks);
      this.part("drop", one.client, one.code);
      await flushMicrotasks();
    }
    callbacks.gatherings--;
    return dropped.length > 0;
  }

  /** Makes these the room's connections without a word to the game, as a commit finds them (C5). */
  async rearrange(present: RecordedPlayer[]): Promise<void> {
    const { room } = this;
    const { roster } = this.headless.runtime.connections;
    const before = new Map(roster);
    const stays = new Map(present.map((one) => [one.client, one]));
    for (const [sessionId, livePlayer] of before) {
      if (livePlayer.held && !stays.get(sessionId)?.held) this.abandonHold(livePlayer);
      if (stays.has(sessionId)) continue;
      room.clients.delete(livePlayer.client);
      this.headless.driver.prediction?.release(sessionId);
    }
    roster.clear();
    for (const one of present) {
      const livePlayer = before.get(one.client) ?? (await this.newPresence(one));
      roster.set(one.client, livePlayer);
      enrol(roster, livePlayer.client);
      if (one.held && !livePlayer.held) this.hold(livePlayer, one.code);
    }
    const connected = present.filter((one) => !one.held);
    connected.sort((a, b) => (a.index ?? 0) - (b.index ?? 0));
    const clients = connected.map((one) => roster.get(one.client)?.client as Client);
    for (const client of clients) client.state = ClientState.JOINED;
    room.clients.splice(0, room.clients.length, ...clients);
  }

  private async make({ client, options, auth, userData }: Entrant): Promise<HeadlessPlayer> {
    const player = this.headless.player(client);
    Object.assign(player.client, { obeysLeave: false, userData });
    if (auth) player.client.auth = await this.authOf(player.client, options);
    return player;
  }

  private async authOf(client: Client, options: unknown): Promise<unknown> {
    // A hand-over knows the `auth` only of those who are still there.
    const given = await this.authSource?.(options, client.sessionId);
    if (given !== undefined) return given;
    const ask = async (): Promise<unknown> => this.onAuth?.(client, options);
    const auth = await within(AUTH_MS, ask()).catch(ignore);
    const gave = auth !== TIMED_OUT && auth;
    const how = gave
      ? "`onAuth` was run again, with the recorded options."
      : "players were given an empty one. Supply it with the `auth` option.";
    this.remark(`client.auth is never on a tape: ${how}`);
    return gave || {};
  }

  private async newPresence(one: RecordedPlayer): Promise<LivePlayer> {
    const { client } = await this.make(one);

    Object.assign(client, { reconnectionToken: one.client, _enqueuedMessages: undefined });
    // Colyseus takes this listener off when it closes a connection.
    Object.assign(client.ref, { onleave: ignore });
    this.headless.driver.prediction?.admit(client);
    return { client, identity: one.client, options: one.options, held: false };
  }

  /** The wait was ended in a discarded take, so here it never ends. */
  private abandonHold(livePlayer: LivePlayer): void {
    const { sessionId, reconnectionToken } = livePlayer.client;
    delete this.headless.driver.internals._reconnections[reconnectionToken];
    delete this.headless.driver.reservedSeats[sessionId];
    this.headless.time.holds.delete(sessionId);
    this.comebacks.delete(sessionId);
    Object.assign(livePlayer, { held: false, hook: undefined });
  }

  /** The drop was in a discarded take, so the hook that is run again has to do the waiting. */
  private hold(livePlayer: LivePlayer, code: number | undefined): void {
    const { room, headless } = this;
    const client = livePlayer.client as HeadlessClient;
    const seat = headless.runtime.runtimeState.seats.get(client.sessionId);
    const reconnection = headless.time.hold(client, "manual");
    room.clients.delete(client);
    client.state = ClientState.LEAVING;
    headless.runtime.connections.hold(client, reconnection);
    if (seat) seat.dropped = false;
    livePlayer.dropCode = code;
    this.comebacks.set(client.sessionId, reconnection.promise);
    reconnection.promise.catch(
      () =>
        headless.driver.hasDropHooks &&
        room.onDrop &&
        queueMicrotask(() => room.onLeave?.(client, code)),
    );
  }
}
