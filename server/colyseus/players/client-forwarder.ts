import type { Client } from "@colyseus/core";
import type { CallbackRunner } from "../../control/callback-runner.js";
import { wrap, type Method } from "../driver/wrap.js";
import { clientBefore, type Roster } from "./roster.js";
import type { Seat } from "./seats.js";

/** A closure may still have a client whose seat has passed to a new session. It then stands for the new client. */
export class ClientForwarder {
  private readonly ownIds = new WeakMap<Client, string>();

  constructor(
    private readonly parts: { seats: Map<string, Seat>; roster: Roster; callbacks: CallbackRunner },
  ) {}

  ownIdOf(client: Client): string {
    return this.ownIds.get(client) ?? client.sessionId;
  }

  /** Forwards `sessionId` and sending, for this client and those that its session had before it reconnected. */
  forward(last: Client): void {
    for (
      let client: Client | undefined = last;
      client && !this.ownIds.has(client);
      client = clientBefore(client)
    )
      this.forwardOne(client);
  }

  private forwardOne(client: Client): void {
    const { seats, roster, callbacks } = this.parts;
    const own = client.sessionId;
    this.ownIds.set(client, own);
    const sessionId = (): string => {
      // Colyseus, which may still be closing the old session, must go on seeing that.
      if (!callbacks.running || seats.has(own)) return own;
      return [...seats].find(([, { formerIds }]) => formerIds?.includes(own))?.[0] ?? own;
    };
    Object.defineProperty(client, "sessionId", {
      get: sessionId,
      enumerable: true,
      configurable: true,
    });
    wrap<Method>(client, "enqueueRaw", (enqueue) => (...args) => {
      const next = callbacks.running ? roster.get(sessionId())?.client : undefined;
      return next && next !== client ? (next.enqueueRaw as Method)(...args) : enqueue(...args);
    });
  }
}
