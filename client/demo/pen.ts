export type Pen = CanvasRenderingContext2D;

export const TURN = Math.PI * 2;

export const colour = (hue: number, light: number, alpha = 1, saturation = 90): string =>
  `hsl(${hue} ${saturation}% ${light}% / ${alpha})`;

export function box(
  pen: Pen,
  x: number,
  y: number,
  width: number,
  height: number,
  radius: number,
  fill: string,
): void {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.roundRect(x, y, width, height, radius);
  pen.fill();
}

export function disc(pen: Pen, radius: number, fill: string): void {
  pen.fillStyle = fill;
  pen.beginPath();
  pen.arc(0, 0, radius, 0, TURN);
  pen.fill();
}

/** A circle, or the given share of one, clockwise from the top. */
export function ring(pen: Pen, radius: number, width: number, stroke: string, share = 1): void {
  pen.strokeStyle = stroke;
  pen.lineWidth = width;
  pen.beginPath();
  pen.arc(0, 0, radius, -TURN / 4, TURN * (share - 0.25));
  pen.stroke();
}

/** A line through `[x, y, x, y, …]`. */
export function line(pen: Pen, points: number[], width: number, stroke: string): void {
  pen.strokeStyle = stroke;
  pen.lineWidth = width;
  pen.beginPath();
  for (let index = 0; index < points.length; index += 2)
    pen.lineTo(points[index], points[index + 1]);
  pen.stroke();
}

/** Text centred on a point, squeezed if it would be wider than `most`. */
export function write(
  pen: Pen,
  text: string,
  x: number,
  y: number,
  size: number,
  fill: string,
  most = 900,
): void {
  pen.font = `700 ${size}px system-ui, sans-serif`;
  pen.textAlign = "center";
  pen.textBaseline = "middle";
  pen.fillStyle = fill;
  pen.fillText(text, x, y, most);
}
