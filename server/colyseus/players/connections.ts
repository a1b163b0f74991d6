import { AsyncLocalStorage } from "node:async_hooks";
import { Deferred, type Client } from "@colyseus/core";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Gateway } from "../../gateway/gateway.js";
import { isPromise, start, wait, type Awaitable, type Task } from "../../scheduling/task.js";
import { TIMED_OUT, within } from "../../scheduling/timeout.js";
import { onWallClock } from "../../time/globals.js";
import { CLOSE } from "../driver/protocol.js";
import type { RoomDriver } from "../driver/room-driver.js";
import { wrap } from "../driver/wrap.js";
import type { InputLog } from "../inputs/log.js";
import { keepOffTapes } from "./auth-redaction.js";
import { entrantOf, presentIn } from "./recorded-players.js";
import { enrol, waitAgain, type LivePlayer, type Roster } from "./roster.js";
import { newSeat, type Seat } from "./seats.js";

type Hook = (client: Client, ...rest: unknown[]) => unknown;
type HookName = "onJoin" | "onDrop" | "onReconnect" | "onLeave";
type AllowReconnection = (client: Client, seconds: number | "manual") => Deferred<Client>;

/** Calls `then` once `result` has come, or failed, and passes the result on. */
function afterwards(result: unknown, then: () => void): unknown {
  if (isPromise(result)) return Promise.resolve(result).finally(then);
  then();
  return result;
}

/** Joins, drops, reconnections and leaves, which happen at the head whatever is shown (C5). */
export class Connections {
  readonly roster: Roster = new Map();
  private readonly hooks: Partial<Record<HookName, Hook>> = {};
  /** All that `allowReconnection` has given the game. */
  readonly reconnections = new WeakSet<object>();
  /** In a hook that is being run again: what its `allowReconnection` gets. */
  private readonly repeated = new AsyncLocalStorage<() => Promise<Client>>();

  private unfinishedRepeats = 0;
  private stopWaiting: (() => void) | undefined;

  constructor(
    private readonly driver: RoomDriver,
    private readonly match: MatchPort,
    private readonly callbacks: CallbackRunner,
    private readonly gateway: Gateway<Client>,
    private readonly seats: Map<string, Seat>,
    private readonly identify: ((client: Client) => string) | undefined,
    private readonly log: InputLog,
  ) {
    const { room, hasDropHooks } = driver;
    const replace = (name: HookName, hook: Hook): void =>
      wrap<Hook | undefined>(room, name, (original) => ((this.hooks[name] = original), hook));
    replace("onJoin", (client, options, auth) => this.join(client, options, auth));
    if (hasDropHooks)
      replace("onReconnect", (client) => callbacks.atHead(() => this.hooks.onReconnect?.(client)));
    replace("onLeave", (client, code) => this.part("onLeave", client, code));
    // Colyseus goes by whether a room has this one at all.
    if (hasDropHooks && room.onDrop)
      replace("onDrop", (client, code) => this.part("onDrop", client, code));
    wrap<AllowReconnection>(
      room,
      "allowReconnection",
      (original) => (client: Client, seconds: number) => {
        const answer = this.repeated.getStore();
        const reconnection = answer
          ? this.standIn(client, answer())
          : onWallClock(() => this.hold(client, original(client, seconds)));
        this.reconnections.add(reconnection);
        return reconnection;
      },
    );
  }

  /** A repeated hook that gives a command may await it, and the command waits for the commit. */
  onCommand(): void {
    if (this.replaying) this.stopWaiting?.();
  }

  get replaying(): boolean {
    return this.repeated.getStore() !== undefined;
  }

  /** After a commit: tells the game of everyone whose connection is not as it was at that tick. */
  reconcile(): Awaitable<void> {
    const { roster, seats } = this;
    const { room } = this.driver;
    const isAsItWas = ([sessionId, { held }]: [string, LivePlayer]): boolean =>
      seats.get(sessionId)?.dropped === held && !seats.get(sessionId)?.joining;
    if (seats.size !== roster.size || ![...roster].every(isAsItWas))
      this.log.note("roster", (clean) => ({ present: presentIn(room, roster, clean) }));
    this.callbacks.gathering = true;
    return afterwards(
      start(this.catchUp()),
      () => (this.callbacks.gathering = false),
    ) as Awaitable<void>;
  }

  private join(client: Client, options: unknown, auth: unknown): unknown {
    return this.callbacks.atHead(() => {
      this.log.note("join", (clean) => entrantOf(client, options, clean));
      const player: LivePlayer = { client, identity: client.sessionId, options, held: false };
      this.roster.set(client.sessionId, player);
      this.seats.set(client.sessionId, { ...newSeat(player), joining: true });
      enrol(this.roster, client);
      keepOffTapes(client.auth);
      // `identify` and `authorize` may read what the game's hook puts on the client.
      const welcome = (): void => onWallClock(() => this.welcome(player));
      const result = this.hooks.onJoin?.(client, options, auth);
      return isPromise(result) ? result.then(welcome) : welcome();
    });
  }

  private welcome(player: LivePlayer): void {
    const { client } = player;
    if (this.roster.get(client.sessionId) !== player) return;
    try {
      player.identity = String(this.identify?.(client) ?? client.sessionId);
    } catch (cause) {
      const message = `\`identify\` threw, so the session id stands in: ${messageOf(cause)}`;
      this.match.reporter.fault(new DoOverError("listener_failed", message, { cause }));
    }
    const seat = this.seats.get(client.sessionId);
    if (seat) Object.assign(seat, { identity: player.identity, joining: false });
    player.welcomed = true;
    this.match.addPlayer(player.identity);
    this.connect(player);
  }

  private connect(player: LivePlayer): void {
    const { client, identity } = player;
    this.disconnect(player);
    player.peer = {
      client,
      identity,
      send: (type, payload) => {
        if (player.listens || !this.driver.sdkWarns) onWallClock(() => client.send(type, payload));
      },
    };
    this.gateway.add(player.peer);
  }

  private disconnect(player: LivePlayer): void {
    if (player.peer) this.gateway.remove(player.peer);
    player.peer = player.listens = undefined;
  }

  private part(name: "onDrop" | "onLeave", client: Client, argument: unknown): unknown {
    const code = this.driver.closeCodeOf(argument);
    const player = this.roster.get(client.sessionId);
    // A kick by the game is no input: a replay of its code will kick again.
    const isInput = !this.callbacks.running;
    return this.callbacks.atHead((leaveEarly) => {
      if (isInput)
        this.log.note(name === "onDrop" ? "drop" : "leave", () => ({
          client: client.sessionId,
          code,
        }));
      if (!player) return this.hooks[name]?.(client, argument);
      if (player.peer && code !== CLOSE.consented) this.gateway.dropped(player.peer);
      onWallClock(() => this.disconnect(player));
      player.dropCode = code;
      const hook: LivePlayer["hook"] = (player.hook = { leaveEarly });
      const finish = (): void => {
        if (player.hook === hook) player.hook = undefined;
        if (name === "onLeave" && !player.held && player.client === client) this.remove(player);
      };
      try {
        return (hook.result = afterwards(this.hooks[name]?.(client, argument), finish));
      } catch (error) {
        finish();
        throw error;
      }
    });
  }

  private remove({ client: { sessionId } }: LivePlayer): void {
    this.roster.delete(sessionId);
    this.seats.delete(sessionId);
    onWallClock(() => this.gateway.refresh(null));
  }

  /** A hook that waits for a reconnection must not keep a position from being shown all that time. */
  hold(client: Client, reconnection: Deferred<Client>): Deferred<Client> {
    const player = this.roster.get(client.sessionId);
    if (!player || player.held) return reconnection;
    player.held = true;
    player.reconnection = reconnection;
    this.markSeat(player);
    if (player.hook) queueMicrotask(player.hook.leaveEarly);
    const settled = (returned?: Client): void => {
      // First, so that the head's view and user data are put on the new client, not the old.
      if (returned) player.client = returned;
      const leave = this.match.visitHead();
      this.log.note(returned ? "reconnect" : "expire", () => ({ client: client.sessionId }));
      player.held = false;
      if (returned) {
        enrol(this.roster, returned);
        this.connect(player);
      }
      this.markSeat(player);
      if (!returned && !player.hook && !this.hooks.onDrop) this.remove(player);
      // The game's own continuation comes next, and it too belongs at the head.
      const done = (): void => {
        this.callbacks.finish();
        leave();
      };
      const running = player.hook?.result;
      if (isPromise(running)) running.then(done, done);
      else setImmediate(done);
    };
    reconnection.then(settled, () => settled());
    return reconnection;
  }

  /** What `allowReconnection` gives a repeated hook. Settling it by hand settles the real one. */
  private standIn({ sessionId }: Client, outcome: Promise<Client>): Deferred<Client> {
    const real = (): Deferred<Client> | undefined => this.roster.get(sessionId)?.reconnection;
    // A game need not listen for the seat to run out, and the process must outlive that.
    outcome.catch(() => undefined);
    return Object.assign(new Deferred(outcome), {
      resolve: (value: unknown): void => real()?.resolve(value),
      reject: (reason: unknown): void => real()?.reject(reason),
    });
  }

  private markSeat({ client, held }: LivePlayer): void {
    const seat = this.seats.get(client.sessionId);
    if (seat) Object.assign(seat, { client, dropped: held });
  }

  private *catchUp(): Task<void> {
    const { hooks, roster, seats } = this;
    const dropHook = hooks.onDrop ? "onDrop" : "onLeave";
    const gone = (): Promise<Client> => {
      const refusal = Promise.reject(new Error("This player has left."));
      refusal.catch(() => undefined);
      return refusal;
    };
    for (const [sessionId, { client, userData }] of [...seats]) {
      if (roster.has(sessionId)) continue;
      client.userData = userData;
      yield* this.repeat(
        hooks.onLeave ? "onLeave" : "onDrop",
        gone,
        client,
        this.driver.leaveArgumentOf(CLOSE.consented),
      );
      seats.delete(sessionId);
    }
    for (const [sessionId, player] of [...roster]) {
      const { client, held, options } = player;
      const dropCode = this.driver.leaveArgumentOf(player.dropCode);
      const seat = seats.get(sessionId);
      if (roster.get(sessionId) !== player) continue;
      // A tick in the middle of an async `onJoin` has only the first half of it.
      const isNew = !seat || (seat.joining && player.welcomed === true);
      if (isNew) {
        seats.set(sessionId, newSeat(player));
        yield* this.repeat("onJoin", gone, client, options, client.auth);
      }
      if (held && !seat?.dropped) {
        // The first call is still waiting for them, and deals with whatever comes of it.
        // If they have just been joined again, though, it holds objects that are no longer theirs.
        const waiting = (): Promise<Client> =>
          (this.match.mode.comebackOf?.(sessionId) as Promise<Client> | undefined) ??
          (isNew ? waitAgain(player) : new Promise(() => undefined));
        yield* this.repeat(dropHook, waiting, client, dropCode);
      } else if (!held && seat?.dropped) {
        const back = (): Promise<Client> => Promise.resolve(client);
        yield* this.repeat(hooks.onReconnect ? "onReconnect" : dropHook, back, client, dropCode);
      }
      this.markSeat(player);
    }
    this.endRepeats();
  }

  /** While it is enabled, the flag slows every promise of the process. */
  private endRepeats(): void {
    if (this.unfinishedRepeats === 0) this.repeated.disable();
  }

  private *repeat(
    name: HookName,
    answer: () => Promise<Client>,
    client: Client,
    ...rest: unknown[]
  ): Task<void> {
    const waitsForEver = this.roster.get(client.sessionId)?.held && name !== "onJoin";
    const released = new Promise<void>((resolve) => (this.stopWaiting = resolve));
    try {
      const result = this.repeated.run(answer, () =>
        this.callbacks.runUntracked(() => this.hooks[name]?.(client, ...rest)),
      );
      if (!isPromise(result)) return;
      if (waitsForEver) return void result.then(undefined, () => undefined);
      this.unfinishedRepeats++;
      const finished = Promise.resolve(result).finally(() => {
        this.unfinishedRepeats--;
        this.endRepeats();
      });
      if ((yield* wait(within(limits.prepareMs, Promise.race([finished, released])))) === TIMED_OUT)
        throw new Error("it did not finish");
    } catch (cause) {
      const message = `${name} failed when it was run again for ${client.sessionId} after the commit: ${messageOf(cause)}`;
      this.match.reporter.fault(new DoOverError("listener_failed", message, { cause }));
    }
  }
}
