import { Match, type MatchOptions } from "doover";
import { LIVES, ROUNDS, type Phase } from "../../shared/demo/arena.js";
import { spawn } from "./fighters.js";
import type { Game } from "./game.js";
import { buildLevel } from "./level.js";

/** The last knockout can be disputed during `end`. In `teardown` the host is asked about the tape. */
const SECONDS = { lobby: 0, countdown: 3, round: 45, end: 4, teardown: 6 };

function show(game: Game, phase: Phase, forMs: number): void {
  const { state } = game;
  state.now = game.now();
  state.assign({ phase, phaseEndsAt: state.now + forMs, round: game.match.round });
}

/** One game after another, each of three rounds on fresh levels. */
export function arenaMatch(game: Game, doover?: MatchOptions["doover"]): Match {
  return new Match({
    doover,
    rounds: ROUNDS,
    seconds: SECONDS,
    lateJoin: true,
    repeat: true,
    onBuild() {
      game.state.now = game.now();
      buildLevel(game);
      for (const fighter of game.state.fighters.values()) fighter.score = 0;
    },
    onCountdown({ round, remainingMs }) {
      const { fighters } = game.state;
      show(game, "countdown", remainingMs);
      if (round > 1) buildLevel(game);
      for (const fighter of fighters.values()) fighter.assign({ health: 0, lives: LIVES });
      for (const [id, fighter] of fighters) spawn(game, id, fighter);
    },
    onRound: ({ remainingMs }) => show(game, "playing", remainingMs),
    onEnd({ remainingMs }) {
      game.state.shots.clear();
      show(game, "over", remainingMs + SECONDS.teardown * 1000);
      game.mark("game over");
    },
    onTeardown: () => game.state.blocks.clear(),
  });
}
