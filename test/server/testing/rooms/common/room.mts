import { createRequire } from "node:module";
import { Room } from "@colyseus/core";

const { stepOf } = createRequire(import.meta.url)("./rules.ts");

/** Its rules are CommonJS modules. */
export class Common extends Room {
  counts = {};

  onCreate() {
    this.setSimulationInterval(stepOf(this));
  }
}
