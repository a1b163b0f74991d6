export type Point = [x: number, y: number];

export interface Bounds {
  x: number;
  y: number;
  width: number;
  height: number;
}

const ZOOM = { least: 0.1, most: 200 };

/** Maps the world to the canvas. At a zoom of 1 with no centre of its own, the bounds just fit. */
export class Camera {
  bounds: Bounds = { x: 0, y: 0, width: 1, height: 1 };
  /** The canvas's size, and the room left around the bounds, in CSS pixels. */
  width = 1;
  height = 1;
  margin = 0;
  zoom = 1;
  /** Set by a pan, a zoom or a followed thing. */
  aim: Point | undefined;

  get scale(): number {
    const room = (side: number): number => Math.max(side / 2, side - this.margin * 2);
    const { width, height } = this.bounds;
    return this.zoom * Math.min(room(this.width) / width, room(this.height) / height);
  }

  get centre(): Point {
    const { x, y, width, height } = this.bounds;
    return this.aim ?? [x + width / 2, y + height / 2];
  }

  toScreen([x, y]: Point): Point {
    const { scale, centre } = this;
    return [(x - centre[0]) * scale + this.width / 2, (y - centre[1]) * scale + this.height / 2];
  }

  toWorld([x, y]: Point): Point {
    const { scale, centre } = this;
    return [(x - this.width / 2) / scale + centre[0], (y - this.height / 2) / scale + centre[1]];
  }

  pan(dx: number, dy: number): void {
    this.aim = this.toWorld([this.width / 2 - dx, this.height / 2 - dy]);
  }

  /** Zooms, and keeps what is under the screen point `at` where it is. */
  zoomBy(factor: number, at: Point = [this.width / 2, this.height / 2]): void {
    const held = this.toWorld(at);
    this.zoom = Math.max(ZOOM.least, Math.min(ZOOM.most, this.zoom * factor));
    const [x, y] = this.toScreen(held);
    this.pan(at[0] - x, at[1] - y);
  }

  fit(): void {
    this.zoom = 1;
    this.aim = undefined;
  }
}
