import { FileTapeStore } from "doover";
import { bytesSource } from "../../shared/tape/sources.js";
import { SimulatedDisk, type Fault } from "../server/stores/simulated-disk.js";
import type { Random } from "../support/random.js";

const FAULTS: Fault[] = ["fail", "short", "torn", "nothing"];

/** The file store, on a disk that can be slow, full or faulty. Reading gives what a power cut would leave. */
export class SimulatedStore extends FileTapeStore {
  readonly simulated: SimulatedDisk;
  readonly health: { faultOdds: number; writeMs: number };

  constructor(random: Random) {
    const health = { faultOdds: 0, writeMs: 0 };
    const disk = new SimulatedDisk("/", () =>
      random.chance(health.faultOdds) ? random.pick(FAULTS) : undefined,
    );
    super("/tapes", { disk });
    this.simulated = disk;
    this.health = health;
  }

  heal() {
    Object.assign(this.health, { faultOdds: 0, writeMs: 0 });
    this.simulated.freeBytes = 2 ** 40;
  }

  afterPowerCut(id: string): Uint8Array {
    return this.simulated.afterPowerCut(`/tapes/${id}.tape`);
  }

  override async create(id: string) {
    const sink = await super.create(id);
    const write: typeof sink.write = async (offset, bytes) => {
      const { writeMs } = this.health;
      if (writeMs > 0) await new Promise((resolve) => setTimeout(resolve, writeMs));
      return sink.write(offset, bytes);
    };
    return { ...sink, write };
  }

  override async open(id: string) {
    return bytesSource(this.afterPowerCut(id));
  }
}
