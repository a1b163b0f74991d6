import { expect, test } from "vitest";
import { addBots } from "../../../server/demo/bots.js";
import type { Game } from "../../../server/demo/game.js";
import { cellAt } from "../../../server/demo/level.js";
import { readInput, readProfile } from "../../../server/demo/messages.js";
import { arenaMatch } from "../../../server/demo/phases.js";
import { stepRules } from "../../../server/demo/rules.js";
import { ArenaState } from "../../../server/demo/schema.js";

/** Bots play one whole game. */
function play(seed: number) {
  const marks: string[] = [];
  const events: string[] = [];
  let now = 0;
  const game = {
    state: new ArenaState(),
    pilots: new Map(),
    nextId: 0,
    random: () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647,
    now: () => now,
    mark: (label: string) => marks.push(label),
    event: (name: string) => events.push(name),
  } as unknown as Game;
  game.match = arenaMatch(game);
  addBots(game, 5);
  game.match.start();
  let inBlocks = 0;
  let broken = 0;
  for (let tick = 1; game.state.phase !== "over" && tick < 30 * 200; tick++) {
    const before = game.state.phase;
    game.state.now = now = (tick * 1000) / 30;
    game.match.advance(1000 / 30);
    // With no DoOver the Match has nothing to mark its rounds on.
    if (before !== "playing" && game.state.phase === "playing")
      marks.push(`round ${game.state.round}`);
    const blocks = game.state.blocks.size;
    stepRules(game, 1 / 30);
    broken += blocks - game.state.blocks.size;
    for (const { x, y, health } of game.state.fighters.values()) {
      if (health > 0 && game.state.blocks.has(cellAt(x, y))) inBlocks++;
    }
  }
  return { marks, events, inBlocks, broken, state: game.state.toJSON() };
}

test.each([1, 2, 3])(
  "bots play three rounds to the end, the same for seed %i each time",
  (seed) => {
    const result = play(seed);
    const knockouts = result.marks.filter((label) => label.includes(" got "));
    const phases = result.marks.filter((label) => !knockouts.includes(label));
    expect(phases).toEqual(["round 1", "round 2", "round 3", "game over"]);
    expect(knockouts.length).toBeGreaterThan(10);
    const scores = Object.values(result.state.fighters).map(({ score }) => score);
    expect(scores.reduce((sum, score) => sum + score)).toBe(knockouts.length);
    expect(result.events).toContain("pickup");
    expect(result.broken).toBeGreaterThan(0);
    expect(result.inBlocks).toBe(0);
    expect(play(seed)).toEqual(result);
  },
);

test("whatever a client sends becomes usable input and a usable profile", () => {
  const still = { x: 0, y: 0, aim: null, fire: false };
  for (const junk of [null, "x", { x: NaN, aim: Infinity, fire: 1 }]) {
    expect(readInput(junk)).toEqual(still);
  }
  expect(readInput({ x: 99, y: -99 })).toEqual({ ...still, x: 1, y: -1 });
  for (const playerId of [undefined, 5, "server", "bot:0", "__proto__"]) {
    expect(readProfile({ playerId }, "s1")).toEqual({ playerId: "s1", name: "Guest" });
  }
  expect(readProfile({ playerId: "p", name: ` A\n${"é".repeat(30)}` }, "s1")).toEqual({
    playerId: "p",
    name: `A ${"é".repeat(14)}`,
  });
});
