// What the test rooms import as `@colyseus/core` on an older Colyseus. It lets them be written once: it
// spells their fields and hooks as a game on that version would. DoOver itself gets the real package.
import * as core from "@colyseus/core";
import { attachedPlugin } from "../../../server/colyseus/plugin.js";
import { has } from "../../support/version.js";

export * from "@colyseus/core";

export const definePlugins = (plugins: any[]) =>
  Object.fromEntries(plugins.map((plugin) => [plugin.pluginName, plugin]));

const hide = (owner: object, name: string, value: unknown) =>
  Object.defineProperty(owner, name, {
    value,
    enumerable: false,
    writable: true,
    configurable: true,
  });

/** On 0.16 a game has only `onLeave`, in which it awaits the reconnection. */
function awaitInOnLeave(room: any) {
  const { onDrop, onReconnect, onLeave } = room;
  hide(room, "onLeave", (client: any, consented: boolean) => {
    const code = consented ? 4000 : 1006;
    if (consented || !onDrop) return onLeave?.call(room, client, code);
    let wait: any;
    const allow = room.allowReconnection;
    room.allowReconnection = (...args: unknown[]) => (wait = allow.apply(room, args));
    const dropping = onDrop.call(room, client, code);
    room.allowReconnection = allow;
    const left = () => onLeave?.call(room, client, code);
    return wait
      ? wait.then((back: unknown) => onReconnect?.call(room, back), left)
      : Promise.resolve(dropping).then(left);
  });
}

const asking = new WeakSet<object>();

export class Room extends (core.Room as any) {
  constructor() {
    super();
    if (!has.dropHooks) awaitInOnLeave(this);
  }

  /** Near enough for a test that only needs a loop: its clock passes in whole steps. */
  setFixedTimestep(step: (context: object) => unknown, rate = 60) {
    const dtMs = 1000 / rate;
    this.setSimulationInterval(
      () => step({ dt: dtMs / 1000, dtMs, tick: Math.round(this.clock.elapsedTime / dtMs) - 1 }),
      dtMs,
    );
  }

  setTimestep(...args: unknown[]) {
    this.setSimulationInterval(...args);
  }

  /** Stands in for requests: a client that has sent "?" gets the result of its next message as "!". */
  onMessage(type: string, handler: (client: any, ...rest: unknown[]) => unknown) {
    super.onMessage("?", (client: object) => asking.add(client));
    return super.onMessage(type, (client: any, ...rest: unknown[]) => {
      const result = handler(client, ...rest);
      if (asking.delete(client))
        void Promise.resolve(result).then((answer) => client.send("!", answer));
      return result;
    });
  }

  __init() {
    const own = this.plugins?.doover;
    // A room that calls `DoOver.attach` itself is left as a game's would be.
    if (!Object.hasOwn(this, "doover"))
      hide(this, "plugins", { doover: own ?? attachedPlugin(this as any) });
    hide(this.clients, "get", this.clients.getById);

    // This is all that `DoOver.attach` does at this point, for a plugin that it has made itself.
    if (own) own.room = this;
    super.__init();
    if (has.dropHooks) return;
    hide(this, "messages", this.messages);
    for (const [type, handler] of Object.entries<any>(this.messages ?? {}))
      this.onMessage(type, handler.bind(this));
  }
}
