import { Room, definePlugins } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";

const Tally = schema({ value: t.float64().default(0) }, "Tally");

class Base extends Room {
  state = new Tally();

  onCreate() {
    this.setFixedTimestep(() => this.update(), 20);
  }

  update() {}
}

export class Closure extends Base {
  onCreate() {
    let count = 0;
    this.setFixedTimestep(() => (this.state.value = ++count), 20);
  }
}

export class SlicedClosure extends Base {
  onCreate() {
    let count = 0;
    this.plugins.doover.slice("count", { capture: () => count, restore: (was) => (count = was) });
    this.setFixedTimestep(() => (this.state.value = ++count), 20);
  }
}

export class Private extends Base {
  #count = 0;

  update() {
    this.state.value = ++this.#count;
  }
}

export class Public extends Base {
  count = 0;

  update() {
    this.state.value = ++this.count;
  }
}

export class Chance extends Base {
  update() {
    this.state.value = Math.random(); // random
  }
}

export class CapturedChance extends Chance {
  plugins = definePlugins([new DoOver({ captureGlobals: true })]);
}

export class Wall extends Base {
  update() {
    this.state.value = Date.now(); // date
    void performance.now(); // performance
    this.plugins.doover.outside(() => Date.now());
  }

  onJoin() {
    setInterval(() => this.state.value++, 60_000); // interval
  }
}

const bank = { total: 0 };
const LEVELS = [{ name: "one" }];

export class Sharing extends Base {
  bank = bank;
  levels = LEVELS;
  loading = Promise.resolve();

  onJoin() {
    this.bank.total++;
  }
}

export class ExcludedSharing extends Sharing {
  plugins = definePlugins([new DoOver({ exclude: ["bank"] })]);
}

export class WrongStill extends Base {
  map = { tiles: [[0, 0]] };

  onCreate() {
    super.onCreate();
    this.plugins.doover.still(this.map);
  }

  update() {
    if (++this.state.value === 17) this.dig();
  }

  dig() {
    this.map.tiles[0][1] = 5;
  }
}

export class RightStill extends WrongStill {
  dig() {
    super.dig();
    this.plugins.doover.changed(this.map);
  }
}
