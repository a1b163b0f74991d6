import { AsyncLocalStorage } from "node:async_hooks";
import type { Client } from "@colyseus/core";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import { limits } from "../../../shared/limits.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import { isPromise, wait, type Task } from "../../scheduling/task.js";
import { TIMED_OUT, within } from "../../scheduling/timeout.js";
import { CLOSE } from "../driver/protocol.js";
import type { RoomDriver } from "../driver/room-driver.js";
import { waitAgain, type LivePlayer, type Roster } from "./roster.js";
import { markSeat, newSeat, type Seat } from "./seats.js";

export type Hook = (client: Client, ...rest: unknown[]) => unknown;
export type HookName = "onJoin" | "onDrop" | "onReconnect" | "onLeave";
/** The game's own hooks, without DoOver's wrappers. */
export type Hooks = Partial<Record<HookName, Hook>>;

/** One hook that is being run again. Timers and loops that it starts keep this, long after it is over. */
interface Repeat {
  /** What its `allowReconnection` gets. */
  answer(): Promise<Client>;
  isOver: boolean;
  /** All that it does will be taken back. */
  isTakenBack?: true;
}

const hasLeft = (): Promise<Client> => {
  const refusal = Promise.reject(new Error("This player has left."));
  refusal.catch(() => undefined);
  return refusal;
};

/** Runs the game's hooks again after a commit, for everyone whose connection is not as it was at that tick. */
export class RepeatedHooks {
  private readonly current = new AsyncLocalStorage<Repeat>();
  private unfinished = 0;
  private stopWaiting: (() => void) | undefined;

  constructor(
    private readonly hooks: Hooks,
    private readonly driver: RoomDriver,
    private readonly match: MatchPort,
    private readonly callbacks: CallbackRunner,
    private readonly roster: Roster,
    private readonly seats: Map<string, Seat>,
  ) {}

  /** In a hook that is being run again: what its `allowReconnection` gets. */
  get answer(): Repeat["answer"] | undefined {
    const repeat = this.current.getStore();
    return repeat && !repeat.isOver ? repeat.answer : undefined;
  }

  /** In the `onJoin` of a session whose seat was waiting. The world has that join already. */
  get isRejoining(): boolean {
    const repeat = this.current.getStore();
    return repeat?.isTakenBack === true && !repeat.isOver;
  }

  async rejoin(onJoin: () => unknown): Promise<void> {
    const repeat: Repeat = { answer: hasLeft, isOver: false, isTakenBack: true };
    const end = this.begin(repeat);
    try {
      await this.current.run(repeat, onJoin);
    } finally {
      end();
    }
  }

  /** A repeated hook that gives a command may await it, and the command waits for the commit. */
  onCommand(): void {
    if (this.answer) this.stopWaiting?.();
  }

  /** For those who have a seat and are gone. */
  *seeOffAbsent(): Task<void> {
    const { hooks, roster, seats } = this;
    const consented = this.driver.leaveArgumentOf(CLOSE.consented);
    for (const [sessionId, { client, userData }] of [...seats]) {
      if (roster.has(sessionId)) continue;
      client.userData = userData;
      yield* this.repeat(hooks.onLeave ? "onLeave" : "onDrop", hasLeft, client, consented);
      seats.delete(sessionId);
    }
  }

  /** For those who are here, or whose seat is held. */
  *catchUp(): Task<void> {
    const { roster } = this;
    for (const [sessionId, player] of [...roster]) {
      if (roster.get(sessionId) === player) yield* this.catchUpWith(player);
    }
  }

  private *catchUpWith(player: LivePlayer): Task<void> {
    const { hooks, seats } = this;
    const { client, held, options } = player;
    const { sessionId } = client;
    const dropHook = hooks.onDrop ? "onDrop" : "onLeave";
    const dropCode = this.driver.leaveArgumentOf(player.dropCode);
    const seat = seats.get(sessionId);
    // A tick in the middle of an async `onJoin` has only the first half of it.
    const isNew = !seat || (seat.joining && player.welcomed === true);
    if (isNew) {
      seats.set(sessionId, newSeat(player));
      yield* this.repeat("onJoin", hasLeft, client, options, client.auth);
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
    markSeat(seats, player);
  }

  private begin(repeat: Repeat): () => void {
    this.unfinished++;
    return () => {
      repeat.isOver = true;
      // While it is enabled, the flag slows every promise of the process.
      if (--this.unfinished === 0) this.current.disable();
    };
  }

  private *repeat(
    name: HookName,
    answer: Repeat["answer"],
    client: Client,
    ...rest: unknown[]
  ): Task<void> {
    const waitsForEver = this.roster.get(client.sessionId)?.held && name !== "onJoin";
    const released = new Promise<void>((resolve) => (this.stopWaiting = resolve));
    const repeat: Repeat = { answer, isOver: false };
    const end = this.begin(repeat);
    let finished: Promise<unknown> | undefined;
    try {
      const result = this.current.run(repeat, () =>
        this.callbacks.runUntracked(() => this.hooks[name]?.(client, ...rest)),
      );
      if (!isPromise(result)) return;
      if (waitsForEver) return void result.then(undefined, () => undefined);
      finished = Promise.resolve(result).finally(end);
      if ((yield* wait(within(limits.prepareMs, Promise.race([finished, released])))) === TIMED_OUT)
        throw new Error("it did not finish");
    } catch (cause) {
      const message = `${name} failed when it was run again for ${client.sessionId} after the commit: ${messageOf(cause)}`;
      this.match.reporter.fault(new DoOverError("listener_failed", message, { cause }));
    } finally {
      if (!finished) end();
    }
  }
}
