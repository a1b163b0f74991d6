import { Room } from "@colyseus/core";
import { schema, t } from "@colyseus/schema";
import { DoOver } from "doover/colyseus";

const Purse = schema({ name: t.string(), gold: t.int32(), online: t.boolean() }, "Purse");
const Bank = schema({ moves: t.int32(), steps: t.int32(), purses: t.map(Purse) }, "Bank");

export interface Rules {
  loop: boolean;
  /** How the game waits for someone who drops, if it does. */
  waits: "no" | "inOnDrop" | "inOnLeave";
  captureGlobals: boolean;
}

const HOLD_SECONDS = 2;

/** Each session has a purse. `onCapture` is given the state whenever a tick may be made of it. */
export function bankWith(
  { loop, waits, captureGlobals }: Rules,
  onCapture = (_state: any): void => undefined,
) {
  class Game extends Room {
    doover = DoOver.attach(this, { captureGlobals, identify: (client) => client.userData.name });
    state: any = new Bank({ moves: 0, steps: 0 });

    onCreate() {
      this.doover.slice("ledger", { capture: () => onCapture(this.state), restore() {} });
      if (loop) this.setSimulationInterval(() => this.state.steps++, 50);
      this.onMessage("earn", (client: any, gold: number) => {
        this.state.moves++;
        this.purseOf(client).gold +=
          gold + Math.floor((captureGlobals ? Math.random() : this.doover.random()) * 9);
        const pay = () => this.purseOf(client) && this.purseOf(client).gold++;
        if (captureGlobals) setTimeout(pay, gold * 10);
        else this.clock.setTimeout(pay, gold * 10);
      });
      this.onMessage("wave", () => undefined);
    }

    purseOf(client: any) {
      return this.state.purses.get(client.sessionId);
    }

    onJoin(client: any, { name }: any) {
      client.userData = { name };
      this.state.purses.set(client.sessionId, new Purse({ name, gold: 0, online: true }));
    }

    onLeave(client: any, _code?: number): any {
      this.state.purses.delete(client.sessionId);
    }
  }

  class WithOnDrop extends Game {
    onDrop(client: any) {
      this.purseOf(client).online = false;
      this.allowReconnection(client, HOLD_SECONDS).catch(() => undefined);
    }

    onReconnect(client: any) {
      this.purseOf(client).online = true;
    }
  }

  class Awaiting extends Game {
    async onLeave(client: any, code?: number) {
      if (code === 4000) return super.onLeave(client);
      this.purseOf(client).online = false;
      try {
        await this.allowReconnection(client, HOLD_SECONDS);
        this.purseOf(client).online = true;
      } catch {
        super.onLeave(client);
      }
    }
  }

  return { no: Game, inOnDrop: WithOnDrop, inOnLeave: Awaiting }[waits];
}
