import { EventEmitter } from "node:events";
import { ClientState, type Client } from "@colyseus/core";
import { StateView } from "@colyseus/schema";
import { Ref, nodeOf, valueAt, type Value, type World } from "../../shared/world/node.js";
import type { Casting } from "../graph/rebuild.js";
import type { Roster } from "./seats.js";

/** Stands for a player of the tape who is not here, so that the game's `onLeave` can be run for them. */
export function absentClient(sessionId: string): Client {
  const nothing = (): void => undefined;
  const methods = ["raw", "enqueueRaw", "send", "sendBytes", "leave", "close", "error"];
  const client = {
    sessionId,
    state: ClientState.CLOSED,
    reconnectionToken: "",
    ref: new EventEmitter(),
  };
  return Object.assign(
    Object.create(Object.fromEntries(methods.map((name) => [name, nothing]))),
    client,
  ) as Client;
}

/** Gives the players who are here their own seats on a tape, by identity. */
export class Caster {
  /** By the recorded world's ids, so only good for one tape. */
  private readonly standIns = new Map<number, object>();

  constructor(private readonly roster: Roster) {}

  forget(): void {
    this.standIns.clear();
  }

  cast(world: World, byName: Map<string, unknown>): Casting {
    const casting: Casting = { renames: new Map(), byId: new Map(), byName };
    const seats = nodeOf(world, valueAt(world, ["room", "seats"]));
    const unseated = [...this.roster.values()];
    seats?.keys.forEach((key, i) => {
      const sessionId = String(key);
      const field = (name: string): Value => valueAt(world, [name], seats.values[i]);
      const own = unseated.findIndex(({ client }) => client.sessionId === sessionId);
      const at =
        own >= 0 ? own : unseated.findIndex(({ identity }) => identity === field("identity"));
      const here = at >= 0 ? unseated.splice(at, 1)[0].client : undefined;
      if (here && here.sessionId !== sessionId) casting.renames.set(sessionId, here.sessionId);
      const client = field("client");
      const view = field("stateView");
      if (client instanceof Ref)
        casting.byId.set(client.id, here ?? this.standIn(client, () => absentClient(sessionId)));
      if (view instanceof Ref)
        casting.byId.set(
          view.id,
          this.standIn(view, () => new StateView(field("viewItems") !== undefined)),
        );
    });
    return casting;
  }

  private standIn({ id }: Ref, make: () => object): object {
    if (!this.standIns.has(id)) this.standIns.set(id, make());
    return this.standIns.get(id) as object;
  }
}
