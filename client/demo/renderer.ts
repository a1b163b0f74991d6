import type { ViewerRenderer } from "doover/elements";
import type { ArenaData } from "../../shared/demo/arena.js";
import { drawArena, VIEW } from "./draw.js";
import { HUD_HEIGHT } from "./hud.js";

const FIELDS = ["phase", "phaseEndsAt", "fighters", "shots", "blocks", "pickups", "bursts"];

/** Draws the demo's tapes in `<doover-viewer>`, with the code that draws the live game. */
export const arenaRenderer: ViewerRenderer<ArenaData> = {
  accepts: (state) => FIELDS.every((field) => field in Object(state)),
  bounds: { x: 0, y: -HUD_HEIGHT, ...VIEW },
  draw: (pen, { state }) => drawArena(pen, state),
};
