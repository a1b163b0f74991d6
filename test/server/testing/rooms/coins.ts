import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";

const Purse = schema({ score: t.int32().default(0), steps: t.int32().default(0) }, "Purse");

/** Picking up a coin twice crashes it. */
export class Coins extends Room {
  state = new Purse();
  coins = new Map(["a", "b", "c"].map((id) => [id, { worth: 1 }]));

  onCreate() {
    this.onMessage("take", (_client, id) => this.take(id));
    this.setFixedTimestep(() => this.update(), 20);
  }

  update() {
    this.state.steps++;
  }

  take(id: string) {
    this.state.score += this.coins.get(id)!.worth;
    this.coins.delete(id);
    this.plugins.doover.event("coin", { id });
  }
}

export class FixedCoins extends Coins {
  take(id: string) {
    if (this.coins.has(id)) super.take(id);
  }
}

export class GenerousCoins extends FixedCoins {
  take(id: string) {
    super.take(id);
    if (id === "b") this.state.score++;
  }
}
