import crypto from "node:crypto";
import { EventEmitter } from "node:events";
import { Room, generateId } from "@colyseus/core";
import { DoOver } from "doover/colyseus";
import { nextSerial, totals } from "./scores.js";

// Rooms that keep state outside their world. A comment at the end of a line is a tag that tests look up.

export class Base extends Room {
  doover = DoOver.attach(this, this.dooverOptions());
  value: unknown = 0;

  dooverOptions(): object {
    return { captureGlobals: true };
  }

  onCreate() {
    this.setSimulationInterval(() => this.update(), 50);
  }

  update() {}
}

export class Accumulator extends Base {
  steps = 0;

  onCreate() {
    let spare = 0; // spare
    let frames = 0; // frames
    this.setSimulationInterval((deltaMs) => {
      frames++;
      for (spare += deltaMs; spare >= 1000 / 60; spare -= 1000 / 60) this.steps++;
    });
    this.onMessage("frames", (client) => client.send("frames", frames));
  }
}

export class MendedAccumulator extends Base {
  steps = 0;
  spare = 0;

  onCreate() {
    this.setSimulationInterval((deltaMs) => {
      for (this.spare += deltaMs; this.spare >= 1000 / 60; this.spare -= 1000 / 60) this.steps++;
    });
  }
}

export class PerPlayer extends Base {
  guns = new Map<string, () => void>();
  shots = 0;

  onCreate() {
    super.onCreate();
    this.onMessage("act", (client) => this.guns.get(client.sessionId)());
  }

  onJoin(client) {
    let ammo = 1000; // ammo
    this.guns.set(client.sessionId, () => (this.shots += ammo--));
  }
}

export class InHandler extends Base {
  onCreate() {
    const seen: number[] = []; // seen
    this.onMessage("act", () => (this.value = seen.push(1)));
  }
}

/** Its queue is empty after every step. */
export class Queued extends Base {
  moves = 0;

  onCreate() {
    const queue: string[] = []; // queue
    this.onMessage("act", (client) => queue.push(client.sessionId));
    this.setSimulationInterval(() => (this.moves += queue.splice(0).length));
  }
}

export class InListener extends Base {
  events = new EventEmitter();

  onCreate() {
    super.onCreate();
    let heard = 0; // heard
    this.events.on("step", () => (this.value = ++heard));
  }

  update() {
    this.events.emit("step");
  }
}

/** It is true for one tick only, which no rewind at random is likely to cross. */
export class Blink extends Base {
  ticks = 0;

  onCreate() {
    let armed = false; // armed
    this.setSimulationInterval(() => {
      if (armed) this.value = this.ticks;
      armed = ++this.ticks === 7;
    });
  }
}

/** It matters only in the last tick, long after it last changed. */
export class Tally extends Base {
  ticks = 0;

  onCreate() {
    let kills = 0; // kills
    this.setSimulationInterval(() => {
      if (++this.ticks < 10) kills++;
      if (this.ticks === 200) this.value = kills;
    });
  }
}

export class Imported extends Base {
  update() {
    this.value = ++totals.rounds;
  }
}

export class Serials extends Base {
  update() {
    this.value = nextSerial();
  }
}

class Bullet {
  static made = 0; // made
  id = Bullet.made++;
}

export class Statics extends Base {
  update() {
    this.value = new Bullet();
  }
}

class Gun {
  #heat = 0; // heat

  fire() {
    return ++this.#heat;
  }
}

export class Privates extends Base {
  guns = [new Gun(), new Gun()];

  update() {
    this.value = this.guns[1].fire();
  }
}

const ages = new WeakMap<object, number>(); // ages

export class Weak extends Base {
  thing = {};

  update() {
    ages.set(this.thing, (this.value = (ages.get(this.thing) ?? 0) + 1));
  }
}

export class Excluded extends Base {
  cache = { hits: 0 };

  dooverOptions() {
    return { exclude: ["cache"] };
  }

  update() {
    this.value = ++this.cache.hits;
  }
}

let joins = 0; // joins

export class CountsJoins extends Base {
  onJoin() {
    console.assert(++joins > 0);
  }
}

const LIMITS = { most: 5 };

/** All that its closures change is in the world or in a slice. */
export class Covered extends Base {
  bag = { items: [] as object[] };

  onCreate() {
    const { bag } = this;
    let queue: number[] = [];
    let latest: object | undefined;
    this.doover.slice("queue", { capture: () => [...queue], restore: (was) => (queue = [...was]) });
    this.doover.slice("latest", { capture: () => latest, restore: (was) => (latest = was) });
    this.setSimulationInterval(() => {
      bag.items.push((latest = { at: queue.push(Math.random()), before: latest !== undefined }));
      if (bag.items.length > LIMITS.most) bag.items.shift();
      this.clock.setTimeout(() => (this.value = queue.shift()), 100);
    });
  }
}

export class Several extends Base {
  other = 0;

  dooverOptions() {
    return {};
  }

  onCreate() {
    let early = 0; // early
    let late = 0; // late
    this.setSimulationInterval(() => {
      this.value = ++early + Math.random(); // chance
      if (this.clock.elapsedTime > 2000) this.other = ++late;
    }, 50);
  }
}

function* counting() {
  for (let n = 0; ; n++) yield n;
}

export class Generating extends Base {
  numbers = counting();

  update() {
    this.value = this.numbers.next().value;
  }
}

export class Bytes extends Base {
  update() {
    this.value = crypto.randomBytes(8).toString("hex"); // bytes
  }
}

export class Nano extends Base {
  update() {
    this.value = generateId(); // nano
  }
}

export class WrappedNano extends Base {
  update() {
    this.value = this.doover.external("id", () => generateId());
  }
}

const { randomUUID } = crypto;

export class KeptUuid extends Base {
  update() {
    this.value = randomUUID(); // kept
  }
}

export class UncapturedUuid extends Base {
  dooverOptions() {
    return {};
  }

  update() {
    this.value = crypto.randomUUID(); // uuid
  }
}

export class Since extends Base {
  since = Date.now(); // since
}

export class SinceCreated extends Since {
  onCreate() {
    super.onCreate();
    this.since = Date.now();
  }
}
