import { Room } from "@colyseus/core";
import { StateView, schema, t } from "@colyseus/schema";

const Ship = schema({ x: t.float32(), y: t.float32(), hp: t.int8() }, "Ship");
const Bullet = schema({ x: t.float32(), y: t.float32() }, "Bullet");
const Space = schema(
  { ships: t.map(Ship), bullets: t.map(Bullet), kills: t.int32().default(0) },
  "Space",
);

class Grid {
  cells = new Map<string, Set<object>>();
  homes = new Map<object, string>();

  keyOf = ({ x, y }: any) => `${Math.floor(x / 25)},${Math.floor(y / 25)}`;

  place(thing: object) {
    this.remove(thing);
    const key = this.keyOf(thing);
    this.homes.set(thing, key);
    this.cells.set(key, (this.cells.get(key) ?? new Set()).add(thing));
  }

  remove(thing: object) {
    this.cells.get(this.homes.get(thing)!)?.delete(thing);
    this.homes.delete(thing);
  }
}

/** A spatial index, cooldowns on `Date.now()`, `Math.random` and the global timers. */
export class Shooter extends Room {
  state = new Space();
  grid = new Grid();
  nextId = 0;
  messages = {
    steer: (client: any, heading: number) =>
      void Object.assign(this.state.ships.get(client.sessionId) ?? {}, { heading }),
    fire: (client: any) => {
      const ship: any = this.state.ships.get(client.sessionId);
      if (!ship || Date.now() < ship.readyAt) return;
      ship.readyAt = Date.now() + 180;
      const id = `b${this.nextId++}`;
      this.state.bullets.set(
        id,
        Object.assign(new Bullet({ x: ship.x, y: ship.y }), {
          owner: ship,
          angle: Math.random() * 7,
        }),
      );
      setTimeout(() => this.state.bullets.delete(id), 900);
    },
  };

  onCreate() {
    this.setSimulationInterval((deltaMs) => this.update(deltaMs), 33);
  }

  onJoin(client: any) {
    this.spawn(client.sessionId);
  }

  spawn(id: string) {
    const ship = new Ship({ x: Math.random() * 50, y: Math.random() * 50, hp: 3 });
    this.state.ships.set(id, Object.assign(ship, { heading: 0, readyAt: 0 }));
  }

  update(deltaMs: number) {
    const move = (thing: any, angle: number) => {
      thing.x = (thing.x + 50 + Math.cos(angle) * deltaMs * 0.03) % 50;
      thing.y = (thing.y + 50 + Math.sin(angle) * deltaMs * 0.03) % 50;
    };
    for (const ship of this.state.ships.values() as any) {
      move(ship, ship.heading);
      this.grid.place(ship);
    }
    for (const [id, bullet] of this.state.bullets as any) {
      move(bullet, bullet.angle);
      const hit: any = [...(this.grid.cells.get(this.grid.keyOf(bullet)) ?? [])].find(
        (ship) => ship !== bullet.owner,
      );
      if (!hit) continue;
      this.state.bullets.delete(id);
      if (--hit.hp > 0) continue;
      const [victim] = [...this.state.ships].find(([, ship]) => ship === hit)!;
      this.state.kills++;
      this.state.ships.delete(victim);
      this.grid.remove(hit);
      setTimeout(() => this.spawn(victim), 400);
    }
  }
}

const Card = schema({ rank: t.uint8() }, "Card");
const Hand = schema({ cards: t.array(Card).view(), points: t.int32().default(0) }, "Hand");
const Felt = schema(
  { hands: t.map(Hand), pile: t.array(Card), turn: t.string(), timeouts: t.int32().default(0) },
  "Felt",
);

/** No step loop: a private deck, hands behind views, and a turn timer kept in a field. */
export class CardGame extends Room {
  state = new Felt();
  deck: any[] = [];
  timer: any;
  messages = {
    play: (client: any, index: number) => {
      const hand = this.state.hands.get(client.sessionId)!;
      if (this.state.turn !== client.sessionId) return;
      const [{ rank }] = hand.cards.splice(index % hand.cards.length, 1);
      hand.points += rank;
      this.state.pile.push(new Card({ rank }));
      if (this.state.pile.length > 5) this.state.pile.shift();
      this.deal(client);
      this.nextTurn();
    },
  };

  onJoin(client: any) {
    const hand = new Hand();
    this.state.hands.set(client.sessionId, hand);
    (client.view = new StateView()).add(hand);
    for (let i = 0; i < 3; i++) this.deal(client);
    this.nextTurn();
  }

  deal(client: any) {
    if (this.deck.length === 0) {
      this.deck = Array.from({ length: 13 }, (_, rank) => new Card({ rank })).sort(
        () => Math.random() - 0.5,
      );
    }
    const card = this.deck.pop();
    this.state.hands.get(client.sessionId)!.cards.push(card);
    client.view.add(card);
  }

  nextTurn() {
    const ids = [...this.state.hands.keys()];
    this.state.turn = ids[(ids.indexOf(this.state.turn) + 1) % ids.length];
    this.timer?.clear();
    this.timer = this.clock.setTimeout(() => (this.state.timeouts++, this.nextTurn()), 260);
  }
}

const Input = schema({ push: t.int8() }, "Input");
const Runner = schema({ x: t.float64(), speed: t.float64(), online: t.boolean() }, "Runner");
const Track = schema({ runners: t.map(Runner), tick: t.int32() }, "Track");

/** `defineInput`, a fixed step, lag compensation and held seats. */
export class Predicted extends Room {
  state = new Track();
  inputs: any = this.defineInput(Input);
  rewind = this.allowRewindState();

  onCreate() {
    this.rewind.attachAll(this.state.runners, { fields: ["x"] });
    this.setFixedTimestep(({ dt, tick }) => {
      this.state.tick = tick;
      for (const [id, runner] of this.state.runners) {
        for (const input of this.inputs.get(id)) runner.speed = runner.speed * 0.9 + input.push;
        runner.x += runner.speed * dt + Math.sin(this.clock.elapsedTime);
      }
    }, 30);
  }

  onJoin(client: any) {
    this.state.runners.set(client.sessionId, new Runner({ x: 0, speed: 0, online: true }));
  }

  onDrop(client: any) {
    this.state.runners.get(client.sessionId)!.online = false;
    this.allowReconnection(client, "manual");
  }

  onReconnect(client: any) {
    this.state.runners.get(client.sessionId)!.online = true;
  }
}
