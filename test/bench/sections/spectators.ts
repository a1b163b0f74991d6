import { fork } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { median } from "../measure.js";
import { atMost, printTable } from "../report.js";
import type { Context } from "../section.js";
import { ask } from "../side-by-side.js";

const SPECTATORS = 200;
const APART = 20;
const ROUND_MS = 4500;

export async function run({ dir }: Context) {
  const script = new URL("../spectators-process.js", import.meta.url);
  const children = ["match", "match", "spectatorServer", "clients", "clients"].map((role) =>
    fork(script, [role, dir], { execArgv: [] }),
  );
  const [alone, joined, watched, joiners, spectators] = children;

  /** The median of some rounds: each process's milliseconds of CPU, and each client's patches, per second. */
  async function measure(rounds: number) {
    const read = async () => [
      ...(await Promise.all([alone, joined, watched].map((child) => ask(child, ["cpu"]))))
        .flat()
        .map((us) => us / 1000),
      ...(await Promise.all([joiners, spectators].map((child) => ask(child, ["patches"])))),
    ];
    const rates: number[][] = [];
    while (rates.length < rounds) {
      const [before, began] = [await read(), performance.now()];
      const after = await sleep(ROUND_MS).then(read);
      rates.push(
        after.map((value, i) => ((value - before[i]) * 1000) / (performance.now() - began)),
      );
    }
    const [none, inRoom, server, match, joinerPatches, patches] = rates[0].map((_, i) =>
      median(rates.map((round) => round[i])),
    );
    if (!(patches > 0)) throw new Error("The spectators were sent nothing.");
    return { none, inRoom, server, match, joinerPatches, patches };
  }

  try {
    await Promise.all(children.map((child) => ask(child)));
    await Promise.all([
      ask(joiners, ["join", ...(await ask(joined, ["address"])), SPECTATORS, false]),
      ask(spectators, ["join", ...(await ask(watched, ["address"])), SPECTATORS, true]),
    ]);
    await sleep(ROUND_MS * 5);
    const live = await measure(5);
    await ask(spectators, ["scatter", APART]);
    const apart = await measure(3);
    printTable(
      `${SPECTATORS} spectators of a 60 Hz room of 100 moving entities, in milliseconds of CPU per second`,
      ["spectators", "the match's process", "the spectators' process", "patches per second each"],
      [
        ["none", live.none, "", ""],
        ["clients of the match's own room", live.inRoom, "", live.joinerPatches],
        ["in a watchRoom, following 3 s behind", live.match, live.server, live.patches],
        [
          `the same, with ${APART} of them playing from positions of their own`,
          apart.match,
          apart.server,
          apart.patches,
        ],
      ],
    );
    const measured = `CPU of a match with ${SPECTATORS} spectators in a watchRoom`;
    return [atMost(measured, live.match / live.none, "× that with none", 1.25, 1.05)];
  } finally {
    for (const child of children) if (child.connected) child.disconnect();
  }
}
