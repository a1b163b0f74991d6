import { HEIGHT, type Input, type Point } from "../../shared/demo/arena.js";
import { VIEW } from "./draw.js";

const KEYS = {
  left: ["KeyA", "ArrowLeft"],
  right: ["KeyD", "ArrowRight"],
  up: ["KeyW", "ArrowUp"],
  down: ["KeyS", "ArrowDown"],
  fire: ["Space"],
};
/** How far a thumb goes for full speed, and before it aims, in screen pixels. */
const STICK = { full: 36, dead: 14 };

/** A thumb: where it came down, and how far it has moved since. */
interface Stick extends Point {
  side: "move" | "fire";
  dx: number;
  dy: number;
}

const round = (value: number): number => Math.round(value * 100) / 100;

/** Follows keyboard, mouse and touch. The result gives what is held now, by a fighter at `me`. */
export function watchInput(canvas: HTMLCanvasElement): (me: Point | undefined) => Input {
  const keys = new Set<string>();
  const sticks = new Map<number, Stick>();
  let mouse: Point | undefined;
  let clicking = false;

  window.addEventListener("keydown", (event) => {
    if (event.target instanceof HTMLInputElement || event.ctrlKey || event.metaKey) return;
    if (!Object.values(KEYS).flat().includes(event.code)) return;
    event.preventDefault();
    keys.add(event.code);
    // The space bar aims by itself, for those with no hand on a mouse.
    if (event.code === "Space" && !clicking) mouse = undefined;
  });
  window.addEventListener("keyup", (event) => keys.delete(event.code));
  window.addEventListener("blur", () => {
    keys.clear();
    sticks.clear();
    clicking = false;
  });

  const follow = (event: PointerEvent): void => {
    const stick = sticks.get(event.pointerId);
    if (stick) [stick.dx, stick.dy] = [event.clientX - stick.x, event.clientY - stick.y];
    if (event.pointerType === "touch") return;
    const scale = VIEW.width / canvas.clientWidth;
    mouse = { x: event.offsetX * scale, y: event.offsetY * scale - (VIEW.height - HEIGHT) };
    clicking = (event.buttons & 1) === 1;
  };
  canvas.addEventListener("pointerdown", (event) => {
    canvas.setPointerCapture(event.pointerId);
    if (event.pointerType === "touch") {
      const side = event.offsetX < canvas.clientWidth / 2 ? "move" : "fire";
      sticks.set(event.pointerId, { side, x: event.clientX, y: event.clientY, dx: 0, dy: 0 });
      mouse = undefined;
    }
    follow(event);
  });
  canvas.addEventListener("pointermove", follow);
  for (const type of ["pointerup", "pointercancel"] as const) {
    canvas.addEventListener(type, (event) => {
      sticks.delete(event.pointerId);
      clicking = false;
    });
  }
  canvas.addEventListener("contextmenu", (event) => event.preventDefault());

  return (me) => {
    const held = (name: keyof typeof KEYS): number =>
      Number(KEYS[name].some((key) => keys.has(key)));
    const [mover, gun] = ["move", "fire"].map((wanted) =>
      [...sticks.values()].find(({ side }) => side === wanted),
    );
    const reach = mover ? Math.max(STICK.full, Math.hypot(mover.dx, mover.dy)) : 1;
    let aim = mouse && me ? Math.atan2(mouse.y - me.y, mouse.x - me.x) : null;
    if (gun && Math.hypot(gun.dx, gun.dy) > STICK.dead) aim = Math.atan2(gun.dy, gun.dx);
    return {
      x: round(mover ? mover.dx / reach : held("right") - held("left")),
      y: round(mover ? mover.dy / reach : held("down") - held("up")),
      aim: aim === null ? null : round(aim),
      fire: clicking || gun !== undefined || held("fire") === 1,
    };
  };
}
