import { matchMaker, type Client, type Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { MESSAGE, TICKET_OPTION } from "../../shared/protocol.js";
import type { MatchParts } from "../api/assemble.js";
import { wrap, type Method } from "../colyseus/driver/wrap.js";
import type { RoomRuntime } from "../colyseus/room-runtime.js";
import type { RoomSettings } from "../control/config/options.js";
import { stopWaiting } from "../resume/waiting-room.js";
import { onWallClock } from "../time/globals.js";
import { Arrival } from "./arrival.js";
import { ticketFor, type HandOverContext } from "./context.js";
import { plainCopy } from "./copies.js";
import { Departure } from "./departure.js";
import { isShuttingDown } from "./matchmaking.js";
import { isKey, newSecrets } from "./tickets.js";

type Options = Record<string, unknown>;

/** Colyseus shuts down after an uncaught exception as it does after a signal. */
let uncaught: { error: unknown } | undefined;
const noteUncaught = (error: unknown): void => void (uncaught = { error });

/** The new process adds what `define` was given by itself. */
function clientOptionsIn(options: Options, roomName: string): Options {
  const defined = Object(matchMaker.getHandler(roomName).options) as Options;
  const entries = Object.entries(options).filter(([name]) => !Object.hasOwn(defined, name));
  return Object.fromEntries(entries.map(([name, value]) => [name, plainCopy(value)]));
}

/** With `handOver`, has a room give its match to another at a shutdown, and take one over when it is created to. */
export function installHandOver(room: Room, parts: MatchParts<Client>): void {
  const { match, gateway } = parts;
  const { handOver: settings, identify, save } = parts.context.settings as RoomSettings<never>;
  if (!settings) return;
  if (save === "never")
    throw new DoOverError(
      "bad_option",
      'DoOver: "handOver" moves a match by its tape, so "save" cannot be "never".',
    );
  const { driver, connections } = parts.context.runtime as RoomRuntime;
  const context: HandOverContext = {
    ...parts,
    driver,
    roster: connections.roster,
    settings,
    knowsPeople: identify !== undefined,
    followers: new Set(),
    secrets: newSecrets(),
    options: {},
  };
  let arrival: Arrival | undefined;
  let departure: Promise<void> | undefined;
  let wasLocked = false;

  wrap<(options: object) => unknown>(room, "onCreate", (onCreate) => (given: Options = {}) => {
    const { [TICKET_OPTION]: key, ...options } = given;
    context.options = clientOptionsIn(options, room.roomName);
    if (!isKey(key)) return onCreate(given);
    return (arrival = new Arrival(context, key)).create(onCreate);
  });

  gateway.onHello = (peer, { follows }) => {
    const { sessionId } = peer.client;
    if (follows !== true) return;
    for (const one of context.followers)
      if (!context.roster.has(one)) context.followers.delete(one);
    context.followers.add(sessionId);
    peer.send(MESSAGE.ticket, ticketFor(context, sessionId));
  };

  wrap<Method>(room, "lock", (lock) => (...args) => {
    // The last call before the shutdown's hook is Colyseus's own.
    wasLocked = isShuttingDown() && room.locked && driver.internals._lockedExplicitly;
    return lock(...args);
  });

  if (!process.listeners("uncaughtExceptionMonitor" as never).includes(noteUncaught as never))
    process.on("uncaughtExceptionMonitor", noteUncaught);

  wrap<Method>(room, "onBeforeShutdown", (hook) => () => {
    // A match that brings one process down must not go on to bring down the rest.
    const isSuspect =
      uncaught && (match.lastCrash === uncaught.error || arrival?.manifest.afterCrash);
    stopWaiting(room);
    const isDeserted = context.roster.size === 0 && room.autoDispose;
    if (!departure && (isSuspect || isDeserted || match.closing)) return hook();
    const circumstances = { wasLocked, afterCrash: uncaught !== undefined, arrival };
    return (departure ??= onWallClock(() => new Departure(context, circumstances).run()));
  });
}
