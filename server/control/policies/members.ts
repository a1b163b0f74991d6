import { DoOverError, messageOf } from "../../../shared/errors.js";
import type { Member } from "../caller.js";
import { ROLES, type Role } from "../config/policy-options.js";
import type { MatchContext } from "../match-context.js";

const homes = new WeakMap<object, Members>();

/** The members of the match that last asked `authorize` about a client. */
export const membersOf = (client: unknown): Members | undefined => homes.get(client as object);

/** Who is in a match now, in what role and on which side. */
export class Members {
  /** Whether clients are told their roles. */
  hasRoles: boolean;
  private readonly reported = new Set<string>();

  constructor(private readonly context: MatchContext) {
    this.hasRoles = context.settings.role !== undefined;
  }

  /** Lets the `authorize` helpers find this match from the client alone. */
  introduce(client: unknown): void {
    homes.set(client as object, this);
  }

  roleOf(client: unknown): Role {
    const given = this.givenRole(client);
    return given === "player" && client === this.host() ? "host" : given;
  }

  plays({ client }: Member): boolean {
    return ["host", "player"].includes(this.givenRole(client));
  }

  players(): Member[] {
    return [...this.context.runtime.members()].filter((member) => this.plays(member));
  }

  /** Referees and server code are above quotas, votes and readiness. */
  hasAuthority(member: Member | undefined): boolean {
    return !member || this.givenRole(member.client) === "referee";
  }

  sideOf({ client, identity }: Member): string {
    try {
      return String(this.context.settings.team?.(client as never) ?? identity);
    } catch (error) {
      this.report(`\`team\` threw, so the player is a side alone: ${messageOf(error)}`);
      return identity;
    }
  }

  private host(): unknown {
    let first: unknown;
    for (const { client } of this.context.runtime.members()) {
      if (!this.context.settings.role) return client;
      const role = this.givenRole(client);
      if (role === "host") return client;
      if (role === "player") first ??= client;
    }
    return first;
  }

  private givenRole(client: unknown): Role {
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
