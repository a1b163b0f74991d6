import type { Fact } from "../../../shared/tape/facts.js";
import type { LiveHistory } from "../../history/live-history.js";
import { ROLES } from "../config/policy-options.js";
import type { ControlState } from "../control-state.js";
import type { Members, Standing } from "./members.js";

/** Keeps each member's role and side on the tape, so that a resumed match knows them before they come. */
export class StandingsLog {
  private readonly written = new WeakMap<LiveHistory, Map<string, string>>();

  constructor(
    private readonly control: ControlState,
    private readonly members: Members,
  ) {}

  /** Writes those that have changed. */
  update(): void {
    const { live, context, scrubber } = this.control;
    const { role, team } = context.settings;
    if (!live?.tape || !(role ?? team) || scrubber.isOffHead) return;
    const written = this.written.get(live) ?? new Map<string, string>();
    this.written.set(live, written);
    for (const member of this.members.everyone()) {
      const standing = this.members.standingOf(member);
      if (!standing) continue;
      const text = `${standing.role} ${standing.side}`;
      if (written.get(member.identity) !== text)
        live.segmenter.fact({ kind: "member", ...standing });
      written.set(member.identity, text);
    }
  }
}

/** What a tape says of some people, in the order in which they first joined. */
export function standingsIn(facts: readonly Fact[], identities: readonly string[]): Standing[] {
  const joined = facts.flatMap((fact) => (fact.kind === "player" ? fact.identity : []));
  const members = facts.filter((fact) => fact.kind === "member");
  const latest = new Map(members.map((fact) => [fact.identity, fact]));
  const ordered = [...joined.filter((one) => identities.includes(one)), ...identities];
  return [...new Set(ordered)].map((identity) => {
    const { role, side = identity } = latest.get(identity) ?? {};
    return { identity, role: ROLES.find((known) => known === role) ?? "player", side };
  });
}
