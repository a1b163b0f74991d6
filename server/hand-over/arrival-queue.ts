import { setImmediate } from "node:timers/promises";
import { matchMaker } from "@colyseus/core";
import { wrap } from "../colyseus/driver/wrap.js";
import { within } from "../scheduling/timeout.js";
import { isShuttingDown } from "./matchmaking.js";

/** A few at a time, so that one's wait for the store is another's turn to be built. */
const lanes: Promise<unknown>[] = Array.from({ length: 3 }, () => Promise.resolve());
let nextLane = 0;

/** A game's slow `onCreate` holds up those behind it for no longer than this. */
const LONGEST_TURN_MS = 3000;

/**
 * A process is sent all of another's matches at once. Taking them in turn lets it serve its players in
 * between, and leaves those that are still waiting for any other process to claim.
 */
export function inTurn(work: () => Promise<void>): Promise<void> {
  const lane = nextLane++ % lanes.length;
  const turn = lanes[lane].then(() => setImmediate());
  const done = turn.then(work);
  lanes[lane] = turn.then(() => within(LONGEST_TURN_MS, Promise.allSettled([done])));
  return done;
}

interface Pending {
  key: string;
  /** Resolves once the room is open and announced, or has given its claim up. */
  decided: Promise<void>;
  /** How long a shutdown waits for that. */
  limitMs: number;
}

const pending = new Set<Pending>();
const watchedDrivers = new WeakSet<object>();

/** Set while this process is making a room for the match with that key. */
export const pendingArrival = (key: string): Promise<void> | undefined =>
  [...pending].find((one) => one.key === key)?.decided;

/**
 * Also has a shutdown wait for it, because a process that exits with a claim leaves the match to nobody.
 * Colyseus does not wait for a room that is being created, but it does wait for its driver.
 */
export function addPendingArrival(arrival: Pending): void {
  const { driver } = matchMaker;
  pending.add(arrival);
  void arrival.decided.then(() => pending.delete(arrival));
  if (watchedDrivers.has(driver)) return;
  watchedDrivers.add(driver);
  wrap<(processId: string) => Promise<void>>(
    driver,
    "cleanup",
    (cleanup) => async (processId: string) => {
      if (isShuttingDown())
        await Promise.all([...pending].map(({ decided, limitMs }) => within(limitMs, decided)));
      return cleanup(processId);
    },
  );
}
