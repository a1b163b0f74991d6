import type { Client } from "@colyseus/core";
import { asDoOverError } from "../../../shared/errors.js";
import type { Warning } from "../../../shared/protocol.js";
import { valueAt, type Ref, type World } from "../../../shared/world/node.js";
import type { CallbackRunner } from "../../control/callback-runner.js";
import type { MatchPort } from "../../control/match-port.js";
import type { Substitute } from "../../graph/restore.js";
import { sessionRenamer } from "../../rebuild/session-renamer.js";
import { start, wait, type Awaitable, type Task } from "../../scheduling/task.js";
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
  /** Ends a held session without a word to the game. */
  retire(player: LivePlayer): void;
}

/** The tick that a commit went back to. */
interface Commit {
  take: number;
  tick: number;
  seats: SeatRecord[];
}

/** Gives each person their own seat in a scrub and after a commit, whatever session they have by now. */
export class Reseater {
  /** Set until play goes on. Whoever arrives by then gets the seat that they had at its tick. */
  private commit: Commit | undefined;
  /** The session ids that the seats of that tick have passed to. */
  private reseated = new Set<string>();
  private joinsUnderWay = 0;
  private readonly forwarder: ClientForwarder;
  private shown: { key: string; substitute: Substitute } | undefined;

  constructor(private readonly parts: SeatingParts) {
    this.forwarder = new ClientForwarder(parts);
  }

  /** The seats of a recorded world that belong to another session by now. */
  renamesAt(world: World): [from: string, to: string][] {
    return this.parts.knowsPeople ? renamesIn(matchSeats(seatsIn(world), this.parts.roster)) : [];
  }

  /** Ids go up as things are made, so only a closure with a higher one than a seat's can have its session id. */
  warningsAt(world: World): Warning[] {
    const seatIds = this.renamesAt(world).map(
      ([from]) => (valueAt(world, ["room", "seats", from]) as Ref).id,
    );
    if (seatIds.length === 0) return [];
    const first = Math.min(...seatIds);
    if (![...world].some(([id, { type }]) => id > first && type.source !== undefined)) return [];
    const message =
      "A player is back under a new session. Their seat is theirs again, but a timer or callback that kept the old session id as text will not find them.";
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
  substitute(pairs: [string, string][] = [], onRenamed?: (old: Client) => void): Substitute {
    const { roster } = this.parts;
    const rename = sessionRenamer(new Map(pairs));
    return (value) => {
      if (rosterOf(value as Client) !== roster) return rename(value);
      const client = value as Client;
      const sessionId = this.forwarder.ownIdOf(client);
      if (rename(sessionId) !== sessionId) onRenamed?.(client);
      return roster.get(rename(sessionId) as string)?.client ?? client;
    };
  }

  committed(): Awaitable<void> {
    const { recording } = this.parts.match;
    const seats = this.seatRecords();
    if (recording && this.parts.knowsPeople)
      this.commit = { take: recording.take, tick: recording.headTick, seats };
    return this.reconcile(seats);
  }

  resumed(): void {
    this.commit = undefined;
  }

  /** Call it before a game's `onJoin`, and the result once that has finished or failed. */
  beginJoin(): () => Awaitable<void> {
    this.joinsUnderWay++;
    return () => (--this.joinsUnderWay === 0 ? start(this.seatArrivals()) : undefined);
  }

  /** Tells the game of everyone whose connection is not as the world has it. */
  reconcile(seats = this.seatRecords(), ticksBack = 0): Awaitable<void> {
    const { roster, driver, log, knowsPeople } = this.parts;
    const matched = matchSeats(seats, roster);
    const renames = knowsPeople ? renamesIn(matched) : [];
    const sitting = [...matched.values()];
    for (const player of [...roster.values()]) {
      const hasMovedOn = renames.length > 0 && player.held && !sitting.includes(player);
      if (hasMovedOn && sitting.some(({ identity }) => identity === player.identity))
        this.parts.retire(player);
    }
    if (seats === this.commit?.seats) this.reseated = new Set(renames.map(([, to]) => to));
    const plan: Seating = renames.length > 0 ? { renames, ticksBack } : {};
    if (renames.length > 0 || !this.isUpToDate())
      log.note("roster", (clean) => ({ present: presentIn(driver.room, roster, clean), ...plan }));
    return this.carryOut(plan);
  }

  /** A replay knows nobody's identity, and gives the plan that is on the tape. */
  carryOut({ renames = [], ticksBack = 0 }: Seating, afterRenaming?: () => void): Awaitable<void> {
    const { match, callbacks, repeated, seats } = this.parts;
    if (renames.length > 0) {
      match.rewriteHead(
        ticksBack,
        this.substitute(renames, (old) => this.forwarder.forward(old)),
      );
      this.parts.installLoop();
      afterRenaming?.();
      for (const [from, to] of renames) {
        const seat = seats.get(to);
        if (seat) seat.formerIds = Object.freeze([...(seat.formerIds ?? []), from]);
      }
    }
    return start(
      (function* (): Task<void> {
        callbacks.gathering = true;
        try {
          yield* repeated.catchUp();
        } finally {
          callbacks.gathering = false;
        }
      })(),
    );
  }

  /**
   * The commit has seen off whoever was away, and `onJoin`, before which nobody can be identified, has made a new
   * player of one who is back. So the commit is done again, with them there.
   */
  private *seatArrivals(): Task<void> {
    const { commit } = this;
    const { match, roster } = this.parts;
    const { recording } = match;
    if (!commit || commit.take !== recording?.take) return;
    if (renamesIn(matchSeats(commit.seats, roster)).every(([, to]) => this.reseated.has(to)))
      return;
    try {
      yield* wait(this.reconcile(commit.seats, recording.headTick - commit.tick));
    } catch (error) {
      match.reporter.fault(
        asDoOverError(error, "restore_failed", "A player could not be given their seat"),
      );
    }
  }

  private seatRecords(): SeatRecord[] {
    return [...this.parts.seats].map(([sessionId, { identity, dropped }]) => ({
      sessionId,
      identity,
      dropped,
    }));
  }

  private isUpToDate(): boolean {
    const { seats, roster } = this.parts;
    const isAsItWas = ([sessionId, { held }]: [string, LivePlayer]): boolean =>
      seats.get(sessionId)?.dropped === held && !seats.get(sessionId)?.joining;
    return seats.size === roster.size && [...roster].every(isAsItWas);
  }
}
