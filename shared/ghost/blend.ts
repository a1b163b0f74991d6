export function lerp(a: number, b: number, t: number): number {
  return a + (b - a) * t;
}

export function lerpAll(a: number[], b: number[], t: number): number[] {
  return a.map((value, i) => lerp(value, b[i], t));
}

function slerp(a: number[], b: number[], t: number): number[] {
  const dot = a.reduce((sum, value, i) => sum + value * b[i], 0);
  const angle = Math.acos(Math.min(1, Math.abs(dot)));
  const share = (part: number): number => (angle < 1e-4 ? part : Math.sin(part * angle));
  const mixed = a.map((value, i) => value * share(1 - t) + b[i] * share(t) * (dot < 0 ? -1 : 1));
  const length = Math.hypot(...mixed) || 1;
  return mixed.map((value) => value / length);
}

/** Turns the short way round. `turn` is a full turn in the angles' unit. */
export function blendRotation(a: number[], b: number[], t: number, turn: number): number[] {
  if (a.length === 4) return slerp(a, b, t);
  return a.map((angle, i) => {
    const change = b[i] - angle;
    return angle + (change - Math.round(change / turn) * turn) * t;
  });
}
