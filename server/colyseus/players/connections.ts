import { Deferred, type Client } from "@colyseus/core";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import type { Gateway } from "../../gateway/gateway.js";
import { isPromise, type Awaitable } from "../../scheduling/task.js";
import { onWallClock } from "../../time/globals.js";
import { CLOSE } from "../driver/protocol.js";
import { wrap } from "../driver/wrap.js";
import type { SentMessages } from "../room/sent-messages.js";
import { keepOffTapes } from "./auth-redaction.js";
import { HoldTimers } from "./hold-timers.js";
import { entrantOf } from "./recorded-players.js";
import { RejoinSilencer } from "./rejoin-silencer.js";
import { RepeatedHooks, type Hook, type HookName, type Hooks } from "./repeated-hooks.js";
import { Reseater, type SeatingParts } from "./reseater.js";
import { enrol, type LivePlayer, type Roster } from "./roster.js";
import { markSeat, newSeat } from "./seats.js";

type AllowReconnection = (client: Client, seconds: number | "manual") => Deferred<Client>;

const COLYSEUS_FIELD = /^_|^(userData|view|auth|state|reconnectionToken|pingCount)$/;

/** Runs `work`, and calls `then` once that has finished or failed, at once or later. */
function afterwards(work: () => unknown, then: () => unknown): unknown {
  let result: unknown;
  try {
    result = work();
  } finally {
    if (!isPromise(result)) then();
  }
  return isPromise(result) ? Promise.resolve(result).finally(then) : result;
}

/** A reconnection that tells nobody how it ended if, by then, `isSilenced`. */
function unless(isSilenced: () => boolean, real: Deferred<Client>): Deferred<Client> {
  type Next = (outcome: never) => unknown;
  const gate = (next: Next) => (outcome: unknown) =>
    isSilenced() ? new Promise(() => undefined) : next(outcome as never);
  const rethrow = (reason: unknown): Promise<never> => Promise.reject(reason);
  const then = (resolved?: Next, rejected?: Next): Promise<unknown> =>
    real.then(gate(resolved ?? ((client): unknown => client)), gate(rejected ?? rethrow));
  return Object.assign(Object.create(real), {
    then,
    catch: (rejected?: Next) => then(undefined, rejected),
  });
}

export interface ConnectionParts extends Pick<
  SeatingParts,
  "driver" | "match" | "callbacks" | "log" | "seats" | "installLoop" | "suspendPatches"
> {
  gateway: Gateway<Client>;
  identify: ((client: Client) => string) | undefined;
  messages: Pick<SentMessages, "watch" | "flush">;
}

/** Joins, drops, reconnections and leaves, which happen at the head whatever is shown (C5). */
export class Connections {
  readonly roster: Roster = new Map();
  /** All that `allowReconnection` has given the game. */
  readonly reconnections = new WeakSet<object>();
  readonly repeated: RepeatedHooks;
  readonly reseater: Reseater;
  readonly holdTimers: HoldTimers;
  /** What the game's `onJoin` has been seen to put on a client, which must follow a seat to a new one. */
  readonly clientFields = new Set<string>();
  private readonly hooks: Hooks = {};
  private readonly silencer: RejoinSilencer;
  /** The clients of sessions whose seat has passed to another. The game hears no more of them. */
  private readonly retired = new WeakSet<Client>();

  constructor(private readonly parts: ConnectionParts) {
    const { driver, match, callbacks, seats, identify } = parts;
    const { room, hasDropHooks } = driver;
    const { roster, hooks } = this;
    const repeated = (this.repeated = new RepeatedHooks(
      hooks,
      driver,
      match,
      callbacks,
      roster,
      seats,
    ));
    const retire = (player: LivePlayer): void => this.retire(player);
    const knowsPeople = identify !== undefined;
    this.reseater = new Reseater({ ...parts, roster, repeated, knowsPeople, retire });
    this.silencer = new RejoinSilencer(room, repeated);
    this.holdTimers = new HoldTimers(parts.gateway, match);
    const replace = (name: HookName, hook: Hook): void =>
      wrap<Hook | undefined>(room, name, (original) => ((hooks[name] = original), hook));
    replace("onJoin", (client, options, auth) => this.join(client, options, auth));
    if (hasDropHooks && room.onReconnect)
      replace("onReconnect", (client) => callbacks.atHead(() => hooks.onReconnect?.(client)));
    replace("onLeave", (client, code) => this.part("onLeave", client, code));
    // Colyseus goes by whether a room has this one at all.
    if (hasDropHooks && room.onDrop)
      replace("onDrop", (client, code) => this.part("onDrop", client, code));
    wrap<AllowReconnection>(
      room,
      "allowReconnection",
      (allow) => (client: Client, seconds: number) => {
        const { answer } = repeated;
        const reconnection = answer
          ? this.standIn(client, answer())
          : onWallClock(() => this.allowReconnection(allow, client, seconds));
        this.reconnections.add(reconnection);
        return reconnection;
      },
    );
  }

  private join(client: Client, options: unknown, auth: unknown): unknown {
    const { callbacks, log, seats } = this.parts;
    return callbacks.atHead(() => {
      // Only the server can give a joiner the session id of a seat that is waiting.
      const isExpected = seats.has(client.sessionId) && !this.roster.has(client.sessionId);
      const endJoin = onWallClock(() => this.reseater.beginJoin(isExpected));
      const identity = isExpected ? seats.get(client.sessionId)?.identity : undefined;
      log.note("join", (clean) => entrantOf(client, options, clean));
      const player: LivePlayer = { client, identity: client.sessionId, options, held: false };
      this.roster.set(client.sessionId, player);
      seats.set(client.sessionId, { ...newSeat(player), joining: true });
      enrol(this.roster, client);
      keepOffTapes(client.auth);
      this.parts.messages.watch(client);
      if (isExpected) this.silencer.add(client);
      // `identify` and `authorize` may read what the game's hook puts on the client.
      const given = Object.keys(client);
      const welcome = (): void => onWallClock(() => this.welcome(player, given, identity));
      const run = (): unknown => {
        const hook = (): unknown => this.hooks.onJoin?.(client, options, auth);
        // A game that turns newcomers away in mid-match does not mean them, and what it does is taken back.
        if (isExpected) return this.repeated.rejoin(hook).then(welcome, welcome);
        const result = this.parts.match.join(client.sessionId, hook);
        return isPromise(result) ? result.then(welcome) : welcome();
      };
      // The join lasts until a seat that was waiting is theirs, so that no tick has half of that.
      let seating: Awaitable<void> = undefined;
      return afterwards(run, () => (seating = onWallClock(endJoin))) ?? seating;
    });
  }

  private welcome(player: LivePlayer, givenFields: string[], known?: string): void {
    const { identify, match, seats } = this.parts;
    const { client } = player;
    if (this.roster.get(client.sessionId) !== player) return;
    try {
      player.identity =
        known ??
        match.mode.identityOf?.(client.sessionId) ??
        String(identify?.(client) ?? client.sessionId);
    } catch (cause) {
      const message = `\`identify\` threw, so the session id stands in: ${messageOf(cause)}`;
      match.reporter.fault(new DoOverError("listener_failed", message, { cause }));
    }
    for (const name of identify ? Object.keys(client) : [])
      if (!givenFields.includes(name) && !COLYSEUS_FIELD.test(name)) this.clientFields.add(name);
    const seat = seats.get(client.sessionId);
    if (seat) Object.assign(seat, { identity: player.identity, joining: false });
    if (known === undefined && this.reseater.wouldDisplace(player)) {
      this.retire(player);
      throw new Error("This match is waiting for its players, and has no other place.");
    }
    player.welcomed = true;
    match.addPlayer(player.identity);
    this.parts.messages.flush();
    this.connect(player);
  }

  private connect(player: LivePlayer): void {
    const { client, identity } = player;
    if (this.parts.match.mode.identityOf) return;
    this.disconnect(player);
    const send = (type: string, payload: unknown): void => {
      if (player.listens || !this.parts.driver.sdkWarns)
        onWallClock(() => client.send(type, payload));
    };
    this.parts.gateway.add((player.peer = { client, identity, send }));
    this.holdTimers.update();
  }

  private disconnect(player: LivePlayer): void {
    if (player.peer) this.parts.gateway.remove(player.peer);
    player.peer = player.listens = undefined;
    this.holdTimers.update();
  }

  private part(name: "onDrop" | "onLeave", client: Client, argument: unknown): unknown {
    if (this.retired.has(client)) return undefined;
    const { driver, callbacks, gateway, log } = this.parts;
    const code = driver.closeCodeOf(argument);
    const player = this.roster.get(client.sessionId);
    // A kick by the game is no input: a replay of its code will kick again.
    const isInput = !callbacks.running;
    return callbacks.atHead((leaveHead) => {
      if (isInput && player?.peer) player.endLeave = onWallClock(() => this.reseater.beginChange());
      const endLeave = (): unknown => player?.endLeave?.();
      // A hook that waits for a reconnection keeps the seat itself.
      const leaveEarly = (): void => (void onWallClock(endLeave), leaveHead());
      if (isInput)
        log.note(name === "onDrop" ? "drop" : "leave", () => ({ client: client.sessionId, code }));
      const run = (): unknown => this.hooks[name]?.(client, argument);
      if (!player) return run();
      onWallClock(() => {
        if (player.peer && code !== CLOSE.consented) gateway.dropped(player.peer);
        this.disconnect(player);
      });
      player.dropCode = code;
      const abandoned = new Deferred<void>();
      const hook: LivePlayer["hook"] = (player.hook = {
        leaveEarly,
        abandon: () => abandoned.resolve(),
      });
      hook.result = afterwards(run, () => {
        if (player.hook === hook) player.hook = undefined;
        if (name === "onLeave" && !player.held && player.client === client) this.remove(player);
        return name === "onLeave" || player.held ? onWallClock(endLeave) : undefined;
      });
      // Colyseus keeps the room open for as long as this is pending.
      return isPromise(hook.result) ? Promise.race([hook.result, abandoned.promise]) : hook.result;
    });
  }

  private remove({ client: { sessionId } }: LivePlayer): void {
    this.roster.delete(sessionId);
    this.parts.seats.delete(sessionId);
    onWallClock(() => this.parts.gateway.refresh(null));
  }

  /** Ends a session without a word to the game. Its seat stays. */
  retire(player: LivePlayer): void {
    this.retired.add(player.client);
    this.roster.delete(player.client.sessionId);
    player.repeatedWait = undefined;
    player.hook?.abandon();
    player.reconnection?.reject(false);
    onWallClock(() => this.parts.gateway.refresh(null));
  }

  private allowReconnection(
    allow: AllowReconnection,
    client: Client,
    seconds: number,
  ): Deferred<Client> {
    const player = this.roster.get(client.sessionId);
    if (!player) return allow(client, seconds);
    // A headless room counts the time down itself.
    const counts = Number.isFinite(seconds) && !player.held && !this.parts.match.mode.timeSource;
    const real = allow(client, counts ? "manual" : seconds);
    this.hold(client, real);
    if (counts) {
      const cancel = this.holdTimers.start(seconds, () => real.reject(false));
      real.then(cancel, cancel);
    }
    return unless(() => this.retired.has(client), real);
  }

  /** A hook that waits for a reconnection must not keep a position from being shown all that time. */
  hold(client: Client, reconnection: Deferred<Client>): void {
    const { match, callbacks, log, seats } = this.parts;
    const player = this.roster.get(client.sessionId);
    if (!player || player.held) return;
    player.held = true;
    player.reconnection = reconnection;
    markSeat(seats, player);
    if (player.hook) queueMicrotask(player.hook.leaveEarly);
    const settled = (returned?: Client): void => {
      if (this.retired.has(client)) return;
      // First, so that the head's view and user data are put on the new client, not the old.
      if (returned) player.client = returned;
      const leave = match.visitHead();
      if (!returned && this.reseater.keepSeatOf(player)) return leave();
      log.note(returned ? "reconnect" : "expire", () => ({ client: client.sessionId }));
      player.held = false;
      if (returned) {
        enrol(this.roster, returned, client);
        this.parts.messages.watch(returned);
        this.connect(player);
      }
      markSeat(seats, player);
      if (!returned && !player.hook && !this.hooks.onDrop) this.remove(player);
      // The game's own continuation comes next, and it too belongs at the head.
      const done = (): void => {
        callbacks.finish();
        leave();
      };
      const running = player.hook?.result;
      if (isPromise(running)) running.then(done, done);
      else setImmediate(done);
    };
    reconnection.then(settled, () => settled());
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
}
