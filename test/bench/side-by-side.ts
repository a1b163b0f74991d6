import { fork, type ChildProcess } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

/** One segment, so that every recording room seals once. */
const ROUND_MS = 4500;
/** V8 is still compiling until then. */
const WARM_UP_ROUNDS = 5;
const ROUNDS = 7;
/** Timing each call takes CPU too, so stalls have rounds of their own. */
const STALL_ROUNDS = 4;

export function ask(child: ChildProcess, question?: string | unknown[]): Promise<any> {
  return new Promise((resolve, reject) => {
    const ended = (code: number) => reject(new Error(`A server ended with ${code}.`));
    child.once("exit", ended);
    child.once("message", (answer) => (child.off("exit", ended), resolve(answer)));
    if (question) child.send(question);
  });
}

/**
 * Runs each way of live-server.ts in a process of its own, so that it pays for its own garbage, and all
 * at once, so that a machine's changes of speed fall on them alike. `us` is CPU per tick, by round.
 */
export async function sideBySide(ways: string[], dir: string, timesStalls = false) {
  const script = new URL("./live-server.js", import.meta.url);
  const servers = ways.map((way) => fork(script, [way, dir], { execArgv: [] }));
  const askAll = (question?: string) => Promise.all(servers.map((child) => ask(child, question)));
  try {
    await askAll();
    await sleep(ROUND_MS * WARM_UP_ROUNDS);
    await askAll("begin");
    const rounds: number[][] = [];
    while (rounds.length < ROUNDS) rounds.push(await sleep(ROUND_MS).then(() => askAll("round")));
    if (timesStalls) await askAll("timeStalls").then(() => sleep(ROUND_MS * STALL_ROUNDS));
    const holds: number[][] = await askAll("finish");
    return ways.map((_, i) => ({ us: rounds.map((round) => round[i]), holds: holds[i] }));
  } finally {
    for (const child of servers) if (child.connected) child.disconnect();
  }
}
