import { addFighter } from "./fighters.js";
import { bearing, closest, distance, foesOf, type Game, type Pilot } from "./game.js";
import type { Fighter } from "./schema.js";

const NAMES = ["Rivet", "Sprocket", "Gasket", "Piston", "Dynamo", "Ratchet", "Flange", "Tappet"];
const FIGHTING_RANGE = 220;
const FIRING_RANGE = 420;

export function addBots(game: Game, count: number): void {
  NAMES.slice(0, count).forEach((name, index) => addFighter(game, `bot:${index}`, name, true));
}

/** A bot holds its input for a moment, as a person would, which is what makes it beatable. */
export function steerBot(game: Game, bot: Fighter, pilot: Pilot): void {
  const { now, pickups } = game.state;
  const { input } = pilot;
  const foe = closest(bot, foesOf(game, bot));
  const wobble = (size: number): number => (game.random() - 0.5) * size;
  input.fire = foe !== undefined && distance(bot, foe) < FIRING_RANGE;
  if (!foe) return;
  if (now >= pilot.reloadedAt) input.aim = bearing(bot, foe) + wobble(input.fire ? 0.3 : 0);
  if (now < pilot.thinkAt) return;
  pilot.thinkAt = now + 350 + game.random() * 450;
  const near = pickups.filter((pickup) => now >= pickup.readyAt && distance(bot, pickup) < 200);
  const prize = closest(bot, near);
  const circling = distance(bot, foe) < FIGHTING_RANGE ? Math.sign(wobble(1)) * 1.8 : 0;
  const heading = (prize ? bearing(bot, prize) : bearing(bot, foe) + circling) + wobble(1.4);
  input.x = Math.cos(heading);
  input.y = Math.sin(heading);
}
