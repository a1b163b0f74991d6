import { DoOverError, messageOf } from "../../../shared/errors.js";
import type { Member } from "../caller.js";
import { ROLES, type Role } from "../config/policy-options.js";
import type { MatchContext } from "../match-context.js";

const homes = new WeakMap<object, Members>();

/** The members of the match that last asked `authorize` about a client. */
export const membersOf = (client: unknown): Members | undefined => homes.get(client as object);

/** How many of those who have left keep their place in the order of joining. */
const MOST_REMEMBERED = 4096;

/** Someone as a tape last knew them. */
export interface Standing {
  identity: string;
  role: Role;
  side: string;
}

/** Who is in a match now, in what role and on which side. A person is known by their identity, not their socket. */
export class Members {
  /** Whether clients are told their roles. */
  hasRoles: boolean;
  /** Called when someone begins or ceases to be waited for. */
  onAwayChange: () => void = () => undefined;
  private readonly reported = new Set<string>();
  private readonly identities = new WeakMap<object, string>();
  /** The order of first joining, by identity. Someone who is still joining has only a client. */
  private readonly places = new Map<string, number>();
  private readonly clientPlaces = new WeakMap<object, number>();
  private nextPlace = 0;
  /** Those who dropped and still count, because the match stands still. */
  private readonly away = new Map<string, { member: Member; timer?: NodeJS.Timeout }>();
  /** These stand in place of a client for those who are expected, whom `role` and `team` cannot be asked about. */
  private readonly standings = new WeakSet<object>();
  private ordered: Member[] | undefined;

  constructor(private readonly context: MatchContext) {
    this.hasRoles = context.settings.role !== undefined;
  }

  /** Lets the `authorize` helpers find this match from the client alone. */
  introduce({ client, identity }: Member): void {
    homes.set(client as object, this);
    this.identities.set(client as object, identity);
  }

  /** Someone has joined, come back, dropped or left. */
  changed(): void {
    this.ordered = undefined;
    this.everyone();
  }

  /** Each person once, in the order in which they first joined. */
  everyone(): Member[] {
    if (this.ordered) return this.ordered;
    const away = [...this.away.values()].map(({ member }) => member);
    const byIdentity = new Map<string, Member>();
    for (const member of [...away, ...this.context.runtime.members()]) {
      const { identity } = member;
      const client = member.client as object;
      const place = this.places.get(identity) ?? this.clientPlaces.get(client) ?? this.nextPlace++;
      this.places.set(identity, place);
      this.clientPlaces.set(client, place);
      byIdentity.set(identity, member);
    }
    const placeOf = ({ identity }: Member): number => this.places.get(identity) as number;
    this.ordered = [...byIdentity.values()].sort((a, b) => placeOf(a) - placeOf(b));
    if (this.places.size > byIdentity.size + MOST_REMEMBERED) this.forgetAbsent();
    return this.ordered;
  }

  /** Whoever has left joins at the back from now on. */
  forgetAbsent(): void {
    const here = new Set(this.everyone().map(({ identity }) => identity));
    for (const identity of this.places.keys())
      if (!here.has(identity)) this.places.delete(identity);
  }

  isAway(identity: string): boolean {
    return this.away.has(identity);
  }

  /** Goes on counting someone who has dropped, for up to `seconds`. */
  waitFor(member: Member, seconds: number): void {
    const { identity } = member;
    clearTimeout(this.away.get(identity)?.timer);
    const timer = setTimeout(() => this.stopWaiting(identity), seconds * 1000).unref();
    this.away.set(identity, { member, timer });
    this.ordered = undefined;
  }

  /** Counts these people, in this order, until each comes or play goes on. */
  expect(standings: readonly Standing[]): void {
    this.places.clear();
    for (const client of standings) {
      this.standings.add(client);
      this.away.set(client.identity, { member: { client, identity: client.identity } });
    }
    this.changed();
  }

  /** Nothing if `role` or `team` cannot say now, as while someone is joining. */
  standingOf({ identity, client }: Member): Standing | undefined {
    const { role, team } = this.context.settings;
    if (!this.identities.has(client as object)) return undefined;
    try {
      const given = role?.(client as never) ?? "player";
      const side = given === "host" || given === "player" ? team?.(client as never) : undefined;
      return { identity, role: given, side: String(side ?? identity) };
    } catch {
      return undefined;
    }
  }

  /** For one person or, with none given, for all. */
  stopWaiting(identity?: string): void {
    const ended = [...this.away].filter(([one]) => identity === undefined || one === identity);
    for (const [one, { timer }] of ended) {
      clearTimeout(timer);
      this.away.delete(one);
    }
    if (ended.length === 0) return;
    this.ordered = undefined;
    this.onAwayChange();
  }

  roleOf(client: unknown): Role {
    const given = this.givenRole(client);
    if (given !== "player") return given;
    const host = this.host();
    const isHost = host && host.identity === this.identities.get(client as object);
    return isHost ? "host" : given;
  }

  plays({ client }: Member): boolean {
    return ["host", "player"].includes(this.givenRole(client));
  }

  players(): Member[] {
    return this.everyone().filter((member) => this.plays(member));
  }

  /** Referees and server code are above quotas, votes and readiness. */
  hasAuthority(member: Member | undefined): boolean {
    return !member || this.givenRole(member.client) === "referee";
  }

  sideOf({ client, identity }: Member): string {
    if (this.standings.has(client as object)) return (client as Standing).side;
    try {
      return String(this.context.settings.team?.(client as never) ?? identity);
    } catch (error) {
      this.report(`\`team\` threw, so the player is a side alone: ${messageOf(error)}`);
      return identity;
    }
  }

  private host(): Member | undefined {
    const everyone = this.everyone();
    if (!this.context.settings.role) return everyone[0];
    const withRole = (role: Role): Member | undefined =>
      everyone.find(({ client }) => this.givenRole(client) === role);
    return withRole("host") ?? withRole("player");
  }

  private givenRole(client: unknown): Role {
    if (this.standings.has(client as object)) return (client as Standing).role;
    try {
      const role = this.context.settings.role?.(client as never) ?? "player";
      if (ROLES.includes(role)) return role;
      throw new Error(`it gave "${String(role)}", not one of ${ROLES.join(", ")}`);
    } catch (error) {
      this.report(`\`role\` failed, so the client is a spectator: ${messageOf(error)}`);
      return "spectator";
    }
  }

  /** Once for each option, because they are asked very often. */
  private report(message: string): void {
    const [option] = message.split(" ");
    if (this.reported.has(option)) return;
    this.reported.add(option);
    this.context.reporter.fault(new DoOverError("listener_failed", message));
  }
}
