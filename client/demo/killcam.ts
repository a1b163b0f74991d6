import type { Remote } from "doover/client";
import { TapePlayer } from "doover/tape";
import { HEIGHT, WIDTH, type ArenaData, type Point } from "../../shared/demo/arena.js";
import { say } from "./chat.js";
import { drawField } from "./draw.js";
import type { Pen } from "./pen.js";

/** How much of the arena the inset shows, around your fighter. */
const SIGHT = { width: 540, height: 338 };
/** How long the last tick stays up. */
const HOLD_MS = 900;

function paint(pen: Pen, state: ArenaData, you: string): void {
  const { x, y } = state.fighters[you] ?? { x: WIDTH / 2, y: HEIGHT / 2 };
  const left = Math.max(0, Math.min(WIDTH - SIGHT.width, x - SIGHT.width / 2));
  const top = Math.max(0, Math.min(HEIGHT - SIGHT.height, y - SIGHT.height / 2));
  pen.setTransform(1, 0, 0, 1, -left, -top);
  drawField(pen, state, you);
}

/** Plays each clip that the server sends in an inset, while the match goes on behind it. */
export function showKillcams(remote: Remote, me: () => Point | undefined): void {
  const inset = document.querySelector("#killcam") as HTMLElement;
  const caption = inset.querySelector("span") as HTMLElement;
  const canvas = Object.assign(inset.querySelector("canvas") as HTMLCanvasElement, SIGHT);
  const pen = canvas.getContext("2d", { alpha: false }) as Pen;
  const player = new TapePlayer<ArenaData>();
  let drawnAt = 0;
  let endedAt = Infinity;
  let frameId = 0;

  const close = (): void => {
    cancelAnimationFrame(frameId);
    player.unload();
    inset.hidden = true;
  };
  const frame = (): void => {
    const now = performance.now();
    if (now - endedAt > HOLD_MS) return close();
    frameId = requestAnimationFrame(frame);
    void player.update(now - drawnAt);
    drawnAt = now;
    paint(pen, player.state, remote.you);
    // You respawn while it plays, so it keeps out of your corner.
    const { x = WIDTH / 2 } = me() ?? {};
    if (Math.abs(x - WIDTH / 2) > WIDTH / 10) inset.classList.toggle("left", x > WIDTH / 2);
  };
  const play = (label: string): void => {
    if (!player.tape) return;
    cancelAnimationFrame(frameId);
    [drawnAt, endedAt] = [performance.now(), Infinity];
    caption.textContent = label;
    inset.hidden = false;
    player.play();
    frame();
  };
  player.on("ended", () => (endedAt = performance.now()));
  remote.on("clip", ({ label, bytes }) => {
    player.load(bytes).then(
      () => play(label),
      (error: Error) => say("error", `The killcam cannot be shown: ${error.message}`),
    );
  });
  // After a do-over it shows something that never happened.
  let { take } = remote.status;
  remote.on("status", (status) => {
    if (status.take !== take) close();
    take = status.take;
  });
}
