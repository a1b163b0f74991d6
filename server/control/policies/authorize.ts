import { z } from "zod";
import { COMMAND_NAMES } from "../../../shared/commands.js";
import { DoOverError } from "../../../shared/errors.js";
import type { Command, CommandName } from "../../../shared/protocol.js";
import { start, wait, type Task } from "../../scheduling/task.js";
import { checkOptions, type Authorize } from "../config/options.js";
import { ROLES, type Role } from "../config/policy-options.js";
import { membersOf } from "./members.js";

/** What each role may do: everything, nothing, or these commands. */
export type Grants = Partial<Record<Role, boolean | CommandName[]>>;

const grant = z.union([z.boolean(), z.array(z.enum(COMMAND_NAMES))], {
  error: `expected true, false or a list of commands (${COMMAND_NAMES.join(", ")})`,
});
const GRANTS = z.object(Object.fromEntries(ROLES.map((role) => [role, grant.optional()])));

/** What the built-in rules let a host do, which is known before anyone has joined. */
const hostGrants = new WeakMap<object, (name: CommandName) => boolean>();

/** False also for a rule of the game's own, which cannot be asked without a client. */
export const letsHost = (rule: object | undefined, name: CommandName): boolean =>
  rule !== undefined && hostGrants.get(rule)?.(name) === true;

export function lettingHost<Client>(
  may: (name: CommandName) => boolean,
  rule: Authorize<Client>,
): Authorize<Client> {
  hostGrants.set(rule, may);
  return rule;
}

/**
 * Permits by role. Unless told otherwise, the host and referees may do everything and others nothing:
 * `roles({ player: ["pause"] })`. The host may always do what a player may.
 */
export function roles<Client>(grants: Grants = {}): Authorize<Client> {
  const { host = true, referee = true, ...rest } = checkOptions<Grants>(GRANTS, grants, "roles");
  const all: Grants = { host, referee, ...rest };
  const has = (role: Role, name: CommandName): boolean => {
    const granted = all[role];
    return Array.isArray(granted) ? granted.includes(name) : granted === true;
  };
  const may = (role: Role, name: CommandName): boolean =>
    has(role, name) || (role === "host" && has("player", name));
  return lettingHost(
    (name) => may("host", name),
    (client, { name, via }) => {
      const members = membersOf(client);
      if (!members) return false;
      members.hasRoles = true;
      return may(members.roleOf(client), via ?? name);
    },
  );
}

/** For a competitive match: players, the host too, may only pause, propose, vote, be ready and call. Referees may do everything. */
export function league<Client>(): Authorize<Client> {
  return roles({ host: false, player: ["pause", "propose", "vote", "ready", "call"] });
}

/** Asks in order, and stops at the first rule that answers `decisive`. */
function combine<Client>(rules: Authorize<Client>[], decisive: boolean): Authorize<Client> {
  if (rules.length === 0 || rules.some((rule) => typeof rule !== "function")) {
    const name = decisive ? "anyOf" : "allOf";
    const message = `${name} takes one or more functions, as in ${name}(roles(), isOwner).`;
    throw new DoOverError("bad_option", message);
  }
  function* ask(client: Client, command: Command): Task<boolean> {
    for (const rule of rules) {
      if (((yield* wait(rule(client, command))) === true) === decisive) return decisive;
    }
    return !decisive;
  }
  return lettingHost(
    (name) => rules[decisive ? "some" : "every"]((rule) => letsHost(rule, name)),
    (client, command) => start(ask(client, command)),
  );
}

/** Permits what any of the rules permits. */
export function anyOf<Client>(...rules: Authorize<Client>[]): Authorize<Client> {
  return combine(rules, true);
}

/** Permits what every one of the rules permits. */
export function allOf<Client>(...rules: Authorize<Client>[]): Authorize<Client> {
  return combine(rules, false);
}
