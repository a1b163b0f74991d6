// A room as the official starter writes one. It runs on every supported Colyseus.
import { Room, type Client } from "@colyseus/core";
import { MapSchema, Schema, type } from "@colyseus/schema";
import { DoOver, hostOnly } from "doover/colyseus";

class Runner extends Schema {
  @type("number") distance = 0;
}

class State extends Schema {
  @type({ map: Runner }) runners = new MapSchema<Runner>();
  @type("number") bells = 0;
}

export class Race extends Room {
  doover = DoOver.attach(this, { authorize: hostOnly(), resumeCountdownMs: 0 });
  state = new State();

  onCreate() {
    this.setSimulationInterval(() => this.state.runners.forEach((runner) => runner.distance++), 20);
    this.clock.setInterval(() => this.state.bells++, 70);
  }

  onJoin(client: Client) {
    this.state.runners.set(client.sessionId, new Runner());
  }
}
