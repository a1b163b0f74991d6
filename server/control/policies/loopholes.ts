import type { CommandName } from "../../../shared/protocol.js";
import type { MatchContext } from "../match-context.js";

/** Each is logged once for a logger, not once for each room. */
const warned = new WeakMap<object, Set<string>>();
const NO_LOGGER = {};

/** Warns if a player who `may` give these commands could go round the vote or the quota. */
export function warnOfLoopholes(context: MatchContext, may: (name: CommandName) => boolean): void {
  const { vote, pauseQuota, save, logger = NO_LOGGER } = context.settings;
  const loopholes = [
    vote && may("commit") && "`vote` does not bind the host, who may `commit` without one.",
    pauseQuota &&
      save !== "always" &&
      may("stop") &&
      "`pauseQuota` does not bind the host, who may `stop` the recording, which also resets the quota.",
  ];
  for (const loophole of loopholes) {
    const said = warned.get(logger) ?? new Set();
    if (!loophole || said.has(loophole)) continue;
    warned.set(logger, said.add(loophole));
    const message = `${loophole} Use \`authorize: league()\` to leave that to referees.`;
    context.reporter.log("warn", { code: "bad_option" }, message);
  }
}
