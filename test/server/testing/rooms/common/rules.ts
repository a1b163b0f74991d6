import { lap, stats } from "./counters.cjs";

interface Counted {
  counts: Record<string, number>;
}

let wave = 0; // wave

export function stepOf(room: Counted) {
  let spare = 0; // spare
  return (deltaMs: number) => {
    spare = (spare + deltaMs) % 7;
    room.counts = { steps: ++stats.steps, laps: lap(), wave: ++wave, spare };
  };
}
