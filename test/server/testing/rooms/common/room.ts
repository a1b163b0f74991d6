import { Room } from "@colyseus/core";
import { lap, stats } from "./counters.cjs";

interface Counts {
  steps: number;
}

let wave = 0; // wave

export class Common extends Room {
  counts: Counts & Record<string, number> = { steps: 0 };

  onCreate() {
    let spare = 0; // spare
    this.setSimulationInterval((deltaMs) => {
      spare = (spare + deltaMs) % 7;
      this.counts = { steps: ++stats.steps, laps: lap(), wave: ++wave, spare };
    });
  }
}
