import type { Client } from "@colyseus/core";
import { asDoOverError } from "../../../shared/errors.js";
import type { Warning } from "../../../shared/protocol.js";
import {
  valueAt,
  type Ref,
  type Value,
  type World,
  type WorldNode,
} from "../../../shared/world/node.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Substitute } from "../../graph/restore.js";
import { nodesOfTypes } from "../../graph/settled-world.js";
import { sessionRenamer } from "../../rebuild/session-renamer.js";
import { isPromise, start, wait, type Awaitable, type Task } from "../../scheduling/task.js";
import type { RoomDriver } from "../driver/room-driver.js";
import type { InputLog } from "../inputs/log.js";
import type { Seating } from "../inputs/types.js";
import { ClientForwarder } from "./client-forwarder.js";
import { presentIn } from "./recorded-players.js";
import type { RepeatedHooks } from "./repeated-hooks.js";
import { rosterOf, type LivePlayer, type Roster } from "./roster.js";
import { matchSeats, renamesIn, seatsIn, type SeatRecord } from "./seat-matcher.js";
import type { Seat } from "./seats.js";

export interface SeatingParts {
  driver: RoomDriver;
  match: MatchPort;
  callbacks: CallbackRunner;
  log: InputLog;
  roster: Roster;
  seats: Map<string, Seat>;
  repeated: RepeatedHooks;
  /** The game has said who is who, by `identify`. */
  knowsPeople: boolean;
  /** Makes the running loop the one that the world says is set. */
  installLoop(): void;
  /** Sends clients nothing until the result is called, and then the net change. */
  suspendPatches(): () => void;
  /** Ends a held session without a word to the game. */
  retire(player: LivePlayer): void;
}

interface Moment {
  take: number;
  tick: number;
  seats: SeatRecord[];
}

/** A join or a leave between a commit and the resume. */
interface Change {
  before: Moment;
  hasEnded: boolean;
  /** It is the join of a session whose seat was waiting. */
  isReturn: boolean;
}

/** Whether a recorded object may know a player in a way that no renaming reaches. */
function mayKeepSession({ type, keys, values }: WorldNode, sessionIds: Value[]): boolean {
  if (type.kind === "opaque") return type.name === "WeakMap" || type.name === "WeakSet";
  return (
    type.frozen === true &&
    [...keys, ...(values as Value[])].some((one) => sessionIds.includes(one))
  );
}

/** Gives each person their own seat in a scrub and after a commit, whatever session they have by now. */
export class Reseater {
  /** From a commit until play goes on, the seats of those who are gone stay in the world for them. */
  private isWaiting = false;
  /** The match has been resumed from its tape, and play has yet to go on. */
  private isResuming = false;
  /** Going on from a tape sees off the absent at once. The wait begins, from this tick, when one of them comes. */
  private tapeStart: Moment | undefined;
  /** In the order in which they began. */
  private changes: Change[] = [];
  /** Each ends a suspension of patches that a join began. */
  private readonly hidden = new Set<() => void>();
  private readonly forwarder: ClientForwarder;
  private shown: { key: string; substitute: Substitute } | undefined;

  constructor(private readonly parts: SeatingParts) {
    this.forwarder = new ClientForwarder(parts);
  }

  /** The seats of a recorded world that belong to another session by now. */
  renamesAt(world: World): [from: string, to: string][] {
    return this.parts.knowsPeople ? renamesIn(matchSeats(seatsIn(world), this.parts.roster)) : [];
  }

  warningsAt(world: World): Warning[] {
    const sessionIds = this.renamesAt(world).map(([from]) => from);
    if (sessionIds.length === 0) return [];
    const first = Math.min(
      ...sessionIds.map((from) => (valueAt(world, ["room", "seats", from]) as Ref).id),
    );
    // Ids go up as things are made, so only a closure with a higher one than a seat's can have its session id.
    const isOutOfReach = ([id, node]: [number, WorldNode]): boolean =>
      node.type.source === undefined ? mayKeepSession(node, sessionIds) : id > first;
    const closed = nodesOfTypes(world, ({ kind, frozen }) => kind === "opaque" || frozen === true);
    if (![...closed].some(isOutOfReach)) return [];
    const message =
      "A player is back under a new session. Their seat is theirs again, but a callback, a WeakMap or a frozen object that knows them by the old session may not find them.";
    return [{ code: "session", message }];
  }

  /** What shows a recorded world under today's session ids. It is the same function while it does the same. */
  substituteToShow(renames: [string, string][]): Substitute | undefined {
    if (renames.length === 0) return undefined;
    const key = String(renames);
    if (this.shown?.key !== key) this.shown = { key, substitute: this.substitute(renames) };
    return this.shown.substitute;
  }

  /** Replaces those session ids, and each client by the one that its player has now. */
  substitute(pairs: [string, string][] = [], onReplaced?: (old: Client) => void): Substitute {
    const { roster } = this.parts;
    const rename = sessionRenamer(new Map(pairs));
    return (value) => {
      if (rosterOf(value as Client) !== roster) return rename(value);
      const client = value as Client;
      const sessionId = this.forwarder.ownIdOf(client);
      const now = roster.get(rename(sessionId) as string)?.client ?? client;
      if (now !== client) onReplaced?.(client);
      return now;
    };
  }

  committed(): Awaitable<void> {
    const { knowsPeople, match } = this.parts;
    // Only a commit in a review begins a first take.
    const isFromTape = match.recording?.take === 1;
    this.tapeStart = knowsPeople && isFromTape ? this.now() : undefined;
    this.isWaiting = (knowsPeople || this.isResuming) && !isFromTape;
    this.changes = [];
    return this.reconcile();
  }

  /** The match has been resumed from its tape, with nobody here yet. */
  waitForEveryone(): Awaitable<void> {
    this.isResuming = true;
    return this.committed();
  }

  /** Play goes on, so whoever has not come has left. */
  resumed(): void {
    const { match, callbacks } = this.parts;
    const { isWaiting } = this;
    for (const show of this.hidden) if (this.hidden.delete(show)) show();
    this.isWaiting = this.isResuming = false;
    this.tapeStart = undefined;
    this.changes = [];
    if (!isWaiting || match.closing || this.isUpToDate()) return;
    const reconciling = this.reconcile();
    if (isPromise(reconciling)) void reconciling.then(() => callbacks.finish());
    else callbacks.finish();
  }

  /** A player's time to reconnect has run out. True if their seat still waits for them, so the game is not told yet. */
  keepSeatOf(player: LivePlayer): boolean {
    if (!this.isWaiting) return false;
    this.parts.retire(player);
    void this.reconcile();
    return true;
  }

  /** Whether one who has just joined a resumed match could stay only in the place of a player who has yet to come. */
  wouldDisplace(player: LivePlayer): boolean {
    const { knowsPeople, seats, roster, driver } = this.parts;
    if (!this.isResuming || !knowsPeople || seats.size <= driver.room.maxClients) return false;
    const others = this.seatRecords().filter((seat) => seat.sessionId !== player.client.sessionId);
    return ![...matchSeats(others, roster).values()].includes(player);
  }

  /** As `beginChange`, for a join. Clients see only what is left of it, and never a second player in one seat. */
  beginJoin(isReturn: boolean): () => Awaitable<void> {
    const { hidden } = this;
    const end = this.beginChange(isReturn);
    if (!this.isWaiting) return end;
    const show = this.parts.suspendPatches();
    hidden.add(show);
    return () =>
      start(
        (function* (): Task<void> {
          try {
            yield* wait(end());
          } finally {
            if (hidden.delete(show)) show();
          }
        })(),
      );
  }

  /** Call it before a game's `onJoin` or `onLeave`, and the result once that has finished or failed. */
  beginChange(isReturn = false): () => Awaitable<void> {
    if (this.isWaiting) this.parts.match.capture("thorough");
    const before = this.isWaiting ? this.now() : this.tapeStart;
    if (!before) return () => undefined;
    const change: Change = { before, hasEnded: false, isReturn };
    this.changes.push(change);
    return () => {
      if (change.hasEnded) return;
      change.hasEnded = true;
      // Taking a hook back takes back those that began after it, so they must have ended too.
      const ended = this.changes.splice(this.changes.findLastIndex((one) => !one.hasEnded) + 1);
      const hasReturn = ended.some((one) => one.isReturn);
      return ended[0] && start(this.takeBack(ended[0].before, hasReturn));
    };
  }

  /** Tells the game of everyone whose connection is not as the world has it. */
  reconcile(seats = this.seatRecords(), ticksBack?: number): Awaitable<void> {
    const { roster, driver, log, knowsPeople } = this.parts;
    const matched = matchSeats(seats, roster);
    const renames = knowsPeople ? renamesIn(matched) : [];
    const sitting = [...matched.values()];
    for (const player of [...roster.values()]) {
      const hasMovedOn = renames.length > 0 && player.held && !sitting.includes(player);
      if (hasMovedOn && sitting.some(({ identity }) => identity === player.identity))
        this.parts.retire(player);
    }
    if (this.isResuming) this.orderClients(seats.map(({ sessionId }) => matched.get(sessionId)));
    const plan: Seating = {
      ...(renames.length > 0 && { renames }),
      ...(ticksBack !== undefined && { ticksBack }),
      ...(this.isWaiting && { waits: true }),
    };
    if (renames.length > 0 || ticksBack !== undefined || !this.isUpToDate())
      log.note("roster", (clean) => ({ present: presentIn(driver.room, roster, clean), ...plan }));
    return this.carryOut(plan);
  }

  /** A replay knows nobody's identity, and gives the plan that is on the tape. */
  carryOut(
    { renames = [], ticksBack, waits }: Seating,
    afterRenaming?: () => void,
  ): Awaitable<void> {
    const { match, callbacks, repeated, seats } = this.parts;
    if (renames.length > 0 || ticksBack !== undefined) {
      match.rewriteHead(
        ticksBack ?? 0,
        this.substitute(renames, (old) => this.forwarder.forward(old)),
      );
      this.parts.installLoop();
      afterRenaming?.();
      for (const [from, to] of renames) {
        const seat = seats.get(to);
        if (seat) seat.formerIds = Object.freeze([...(seat.formerIds ?? []), from]);
        match.reporter.emit("reseated", { from, to });
      }
    }
    return start(
      (function* (): Task<void> {
        callbacks.gatherings++;
        try {
          if (!waits) yield* repeated.seeOffAbsent();
          yield* repeated.catchUp();
        } finally {
          callbacks.gatherings--;
        }
      })(),
    );
  }

  /**
   * Nobody can be identified before `onJoin`, which has by now made a new player of one who is back. And one who has
   * just left may be reloading the page. So the world is put back to just before the hook, with their seat in it.
   */
  private *takeBack({ take, tick, seats }: Moment, hasReturn: boolean): Task<void> {
    const { match, roster, seats: now } = this.parts;
    const { recording } = match;
    const hasMoved = (sessionId: string): boolean =>
      [...now.values()].some(({ formerIds }) => formerIds?.includes(sessionId));
    const isBack =
      hasReturn || renamesIn(matchSeats(seats, roster)).some(([from]) => !hasMoved(from));
    const hasLeft = seats.some(({ sessionId }) => !now.has(sessionId) && !hasMoved(sessionId));
    const isTurnedAway = (sessionId: string): boolean =>
      !roster.has(sessionId) && !seats.some((seat) => seat.sessionId === sessionId);
    const isUndone = hasLeft || (this.isResuming && [...now.keys()].some(isTurnedAway));
    if (take !== recording?.take || !(isBack || (isUndone && this.isWaiting))) return;
    this.isWaiting = true;
    this.tapeStart = undefined;
    try {
      yield* wait(this.reconcile(seats, recording.headTick - tick));
    } catch (error) {
      match.reporter.fault(
        asDoOverError(error, "restore_failed", "A player could not be given their seat"),
      );
    }
  }

  /** A game may take turns by `clients[i]`, which must not depend on who came back first. Newcomers go last. */
  private orderClients(bySeat: (LivePlayer | undefined)[]): void {
    const placeOf = (client: Client): number => {
      const place = bySeat.findIndex((player) => player?.client === client);
      return place < 0 ? bySeat.length : place;
    };
    this.parts.driver.room.clients.sort((a, b) => placeOf(a) - placeOf(b));
  }

  private now(): Moment | undefined {
    const { recording } = this.parts.match;
    return (
      recording && { take: recording.take, tick: recording.headTick, seats: this.seatRecords() }
    );
  }

  private seatRecords(): SeatRecord[] {
    return [...this.parts.seats].map(([sessionId, { identity, dropped }]) => ({
      sessionId,
      identity,
      dropped,
    }));
  }

  /** Everyone is connected as the world has it. */
  isUpToDate(): boolean {
    const { seats, roster } = this.parts;
    const isAsItWas = ([sessionId, { held }]: [string, LivePlayer]): boolean =>
      seats.get(sessionId)?.dropped === held && !seats.get(sessionId)?.joining;
    return seats.size === roster.size && [...roster].every(isAsItWas);
  }
}
