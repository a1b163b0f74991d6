import { HEIGHT, LIVES, ROUNDS, WIDTH, type ArenaData } from "../../shared/demo/arena.js";
import { box, colour, write, type Pen } from "./pen.js";

export const HUD_HEIGHT = 56;
export const HUD_COLOUR = "#0a0d1b";
const CLOCK_WIDTH = 130;
const NEWS_MS = 2500;

const secondsLeft = (state: ArenaData): number =>
  Math.max(0, Math.ceil((state.phaseEndsAt - state.now) / 1000));

/** The strip above the arena: the match clock, and each fighter's score and lives. */
export function drawScores(pen: Pen, state: ArenaData, you?: string): void {
  box(pen, 0, -HUD_HEIGHT, WIDTH, HUD_HEIGHT, 0, HUD_COLOUR);
  const left = secondsLeft(state);
  const playing = state.phase === "playing";
  const clock = playing ? `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}` : "–";
  write(pen, clock, CLOCK_WIDTH / 2, -34, 26, playing && left <= 10 ? "#ff6b7a" : "#fff");
  write(pen, `ROUND ${state.round} OF ${ROUNDS}`, CLOCK_WIDTH / 2, -12, 11, "#a3adc6");
  const ranked = Object.entries(state.fighters).sort(
    ([a, first], [b, second]) => second.score - first.score || (a < b ? -1 : 1),
  );
  const width = Math.min(150, (WIDTH - CLOCK_WIDTH) / ranked.length);
  ranked.forEach(([id, { name, hue, score, lives }], place) => {
    const x = WIDTH - (ranked.length - place) * width;
    const middle = x + (width - 34) / 2;
    const alpha = lives > 0 ? 1 : 0.45;
    box(pen, x, -48, width - 8, 40, 8, colour(hue, 50, id === you ? 0.3 : 0.11));
    write(pen, name, middle, -34, 13, colour(hue, 78, alpha), width - 44);
    write(pen, String(score), x + width - 26, -27, 20, colour(hue, 96, alpha));
    for (let life = 0; life < LIVES; life++) {
      box(pen, middle - 15 + life * 11, -21, 8, 5, 2, life < lives ? colour(hue, 65) : "#ffffff20");
    }
  });
}

function result(state: ArenaData): string {
  const fighters = Object.values(state.fighters);
  const best = Math.max(...fighters.map(({ score }) => score));
  const winners = fighters.filter(({ score }) => score === best);
  return winners.length === 1 ? `${winners[0].name} wins` : "A draw";
}

/** Words over the arena: the countdown, the result, and who got whom. */
export function drawBanner(pen: Pen, state: ArenaData, you?: string): void {
  const banner = (title: string, detail: string): void => {
    box(pen, WIDTH / 2 - 220, HEIGHT / 2 - 62, 440, 124, 16, "#070912d8");
    write(pen, title, WIDTH / 2, HEIGHT / 2 - 14, 52, "#ffc53d", 410);
    write(pen, detail, WIDTH / 2, HEIGHT / 2 + 36, 17, "#dfe4f3", 410);
  };
  const me = you === undefined ? undefined : state.fighters[you];
  if (state.phase === "countdown") {
    banner(String(Math.max(1, secondsLeft(state))), `Round ${state.round}: most knockouts wins`);
  } else if (state.phase === "over") {
    banner(result(state), `Next game in ${secondsLeft(state)}`);
  } else if (me?.lives === 0 || (state.news && state.now - state.newsAt < NEWS_MS)) {
    const text = me?.lives === 0 ? "You are out. Time for a do-over?" : state.news;
    box(pen, WIDTH / 2 - 160, HEIGHT - 42, 320, 32, 16, "#070912c8");
    write(pen, text, WIDTH / 2, HEIGHT - 25, 15, me?.health === 0 ? "#ffc53d" : "#dfe4f3", 300);
  }
}
