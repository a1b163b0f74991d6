import type { GhostPlayer, GhostPose, Pose, Positioned } from "doover/tape";
import type { Camera, Point } from "./camera.js";
import type { Ground } from "./ground.js";
import type { Trails } from "./trails.js";
import { clip } from "./values.js";

const TURN = Math.PI * 2;
const COLOURS = ["#5fd9ff", "#ffc53d", "#ff7a8a", "#7be495", "#c4a7ff", "#ff9f5a", "#f59be0"];
const SIDES = ["team", "owner", "side", "faction", "player"];
const MOST_LABELS = 150;
const GHOST_PATH_MS = 3000;

/** The collection that a thing is in, such as `ships`. */
export const groupOf = ({ path }: Positioned): string =>
  String(path.slice(0, -1).findLast((key) => typeof key === "string") ?? path[0] ?? "world");

/** By its own hue, or else by its side, or else by its key. */
export function colourOf({ value, key }: Positioned): string {
  if (Number.isFinite(value.hue)) return `hsl(${value.hue as number} 85% 66%)`;
  const side = SIDES.map((name) => value[name]).find((it) => /^(string|number)$/.test(typeof it));
  let hash = 0;
  for (const letter of String(side ?? key).slice(-24))
    hash = (hash * 31 + letter.charCodeAt(0)) >>> 0;
  return COLOURS[(Number.isInteger(side) ? Math.abs(side as number) : hash) % COLOURS.length];
}

/** Draws one frame's marks, in screen pixels so that they keep their size at any zoom. */
export class Painter {
  private readonly labels: [left: number, right: number, y: number][] = [];
  /** A longer move is a respawn or a wrap around the edge, and leaves no line. */
  private readonly leap: number;

  constructor(
    private readonly pen: CanvasRenderingContext2D,
    private readonly camera: Camera,
    private readonly ground: Ground,
  ) {
    this.leap = (Math.max(camera.bounds.width, camera.bounds.height) * camera.scale) / 5;
    pen.lineCap = pen.lineJoin = "round";
    pen.font = "600 11px system-ui, sans-serif";
  }

  /** Lines at round coordinates, numbered along two edges. */
  grid(): void {
    const { pen, camera } = this;
    const power = 10 ** Math.floor(Math.log10(70 / camera.scale));
    const step = power * ([1, 2, 5].find((n) => n * power * camera.scale >= 70) ?? 10);
    const corner = camera.toWorld([0, 0]);
    pen.textAlign = "left";
    for (const axis of [0, 1]) {
      const lines = (axis ? camera.height : camera.width) / 70;
      for (let line = 0; line <= lines; line++) {
        const value = (Math.ceil(corner[axis] / step) + line) * step;
        const at = Math.round(camera.toScreen([value, value])[axis]);
        pen.fillStyle = value === 0 ? "#2b3458" : "#171d36";
        if (axis) pen.fillRect(0, at, camera.width, 1);
        else pen.fillRect(at, 0, 1, camera.height);
        pen.fillStyle = "#66719a";
        const text = String(Number(value.toPrecision(10)));
        pen.fillText(text, axis ? 6 : at + 4, axis ? at - 4 : 14);
      }
    }
  }

  /** Names the two axes, in a corner. */
  compass(): void {
    const { pen, camera } = this;
    const [across, down] = this.ground.axes.map((axis) => "xyz"[axis]);
    Object.assign(pen, {
      textAlign: "right",
      fillStyle: "#aab2c8",
      strokeStyle: "#080a14",
      lineWidth: 3,
    });
    for (const draw of ["strokeText", "fillText"] as const)
      pen[draw](`${across} →   ${down} ↓`, camera.width - 10, camera.height - 10);
  }

  trails(things: Positioned[], trails: Trails): void {
    const { pen } = this;
    pen.lineWidth = 2;
    for (const thing of things.slice(0, 1000)) {
      const points = [...trails.of(thing.key), thing].map((pose) => this.place(pose));
      if (points.every(([x, y]) => x === points[0][0] && y === points[0][1])) continue;
      pen.strokeStyle = colourOf(thing);
      // Three strokes, each shorter than the last, make the fade.
      pen.globalAlpha = 0.2;
      for (const share of [0, 1 / 3, 2 / 3]) this.line(points.slice(points.length * share));
    }
    pen.globalAlpha = 1;
  }

  /** `groups` gives each collection its shape: a disc, a square or a diamond. */
  things(things: Positioned[], groups: string[]): void {
    const { pen } = this;
    const rank = (thing: Positioned): number => groups.indexOf(groupOf(thing));
    const radius = things.length > 1500 ? 2 : things.length > 300 ? 4 : 6;
    pen.lineWidth = 2;
    // The first collection is drawn last, and so lies on top.
    for (const thing of things.toSorted((a, b) => rank(b) - rank(a))) {
      const [x, y] = this.place(thing);
      const shape = rank(thing) % 3;
      const half = radius + 3;
      pen.fillStyle = pen.strokeStyle = colourOf(thing);
      pen.beginPath();
      if (shape === 0) pen.arc(x, y, radius, 0, TURN);
      else if (shape === 1) pen.roundRect(x - half, y - half, half * 2, half * 2, 2);
      else
        for (const side of [0, 1, 2, 3, 4]) pen.lineTo(...along([x, y], (side * TURN) / 4, half));
      if (shape === 0) pen.fill();
      else pen.stroke();
      this.heading(thing, [x, y], radius + 6);
    }
  }

  names(things: Positioned[]): void {
    for (const thing of things.slice(0, MOST_LABELS * 10)) {
      if (this.labels.length < MOST_LABELS)
        this.label(thing.label, this.place(thing), 13, "#c9d0e6");
    }
  }

  ghost({ ghost }: GhostPlayer, pose: GhostPose): void {
    const { pen } = this;
    const at = this.place(pose);
    const past = ghost.frames.filter(
      ({ timeMs }) => timeMs <= pose.timeMs && timeMs > pose.timeMs - GHOST_PATH_MS,
    );
    pen.save();
    pen.globalAlpha = pose.opacity;
    pen.fillStyle = pen.strokeStyle = pose.tint;
    pen.lineWidth = 2;
    pen.setLineDash([3, 5]);
    this.line([...past.map((frame) => this.place(frame)), at]);
    pen.setLineDash([]);
    pen.beginPath();
    pen.arc(...at, 11, 0, TURN);
    pen.stroke();
    this.heading(pose, at, 17);
    this.label(pose.label, at, -25, pose.tint);
    pen.globalAlpha *= 0.4;
    pen.beginPath();
    pen.arc(...at, 11, 0, TURN);
    pen.fill();
    pen.restore();
  }

  spotlight(thing: Positioned): void {
    const { pen } = this;
    pen.strokeStyle = "#fff";
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.arc(...this.place(thing), 22, 0, TURN);
    pen.stroke();
  }

  private place(pose: Pose): Point {
    return this.camera.toScreen(this.ground.flat(pose));
  }

  private heading({ rotation }: Pose, at: Point, length: number): void {
    if (rotation?.length !== 1) return;
    const angle = Math.abs(rotation[0]) > TURN ? (rotation[0] / 360) * TURN : rotation[0];
    this.line([at, along(at, angle, length)]);
  }

  private line(points: Point[]): void {
    const { pen } = this;
    pen.beginPath();
    points.forEach(([x, y], index) => {
      const [fromX, fromY] = points[index - 1] ?? [x, y];
      if (Math.hypot(x - fromX, y - fromY) > Math.max(20, this.leap)) pen.moveTo(x, y);
      else pen.lineTo(x, y);
    });
    pen.stroke();
  }

  /** Left out where it would cover another label. */
  private label(whole: string, [x, below]: Point, rise: number, colour: string): void {
    const { pen, camera } = this;
    const y = below - rise;
    if (!(x > 0 && x < camera.width && y > 0 && y < camera.height)) return;
    const text = clip(whole, 24);
    const half = pen.measureText(text).width / 2 + 2;
    const covers = ([left, right, other]: number[]): boolean =>
      Math.abs(other - y) < 12 && left < x + half && right > x - half;
    if (this.labels.some(covers)) return;
    this.labels.push([x - half, x + half, y]);
    pen.textAlign = "center";
    Object.assign(pen, { fillStyle: colour, strokeStyle: "#080a14", lineWidth: 3 });
    pen.strokeText(text, x, y);
    pen.fillText(text, x, y);
  }
}

function along([x, y]: Point, angle: number, length: number): Point {
  return [x + Math.cos(angle) * length, y + Math.sin(angle) * length];
}
