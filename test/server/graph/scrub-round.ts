import type { Recording } from "doover";
import type { Random } from "../../support/random.js";

/**
 * Ends a scrub with a commit, a commit and a redo, or a cancel. `history` has an entry for each tick, and is
 * cut as the match is. `check` is given the one that the world must equal, after each of those commands.
 */
export async function endScrub<Entry>(
  recording: Recording,
  random: Random,
  history: Entry[],
  check: (entry: Entry) => unknown,
) {
  const { tick } = recording.status();
  if (random.chance(0.25)) await recording.cancel();
  else {
    await recording.commit();
    check(history[tick]);
    if (random.chance(0.4)) await recording.redo();
    else history.length = tick + 1;
  }
  check(history.at(-1)!);
}
