import { LIVES, ROUNDS, type Phase } from "../../shared/demo/arena.js";
import { spawn } from "./fighters.js";
import type { Game } from "./game.js";
import { buildLevel } from "./level.js";

const PHASE_MS: Record<Phase, number> = { countdown: 3000, playing: 45_000, over: 8000 };

function enter({ state }: Game, phase: Phase): void {
  state.phase = phase;
  state.phaseEndsAt = state.now + PHASE_MS[phase];
}

/** Counts down to a round on a fresh level. Round 1 starts a new game. */
export function beginRound(game: Game, round: number): void {
  const { fighters } = game.state;
  game.state.round = round;
  buildLevel(game);
  for (const fighter of fighters.values()) fighter.assign({ health: 0, lives: LIVES });
  for (const [id, fighter] of fighters) {
    if (round === 1) fighter.score = 0;
    spawn(game, id, fighter);
  }
  enter(game, "countdown");
}

export function stepPhases(game: Game): void {
  const { state } = game;
  const stillIn = [...state.fighters.values()].filter(({ lives }) => lives > 0).length;
  const decided = state.phase === "playing" && state.fighters.size > 1 && stillIn <= 1;
  if (state.now < state.phaseEndsAt && !decided) return;
  if (state.phase === "countdown") {
    enter(game, "playing");
    game.mark(`round ${state.round}`);
  } else if (state.phase === "over") {
    beginRound(game, 1);
  } else if (state.round < ROUNDS) {
    beginRound(game, state.round + 1);
  } else {
    state.shots.clear();
    enter(game, "over");
    game.mark("game over");
  }
}
