import { DoOverError } from "../errors.js";
import { markerNamed } from "../playback/range.js";
import type { Command, CommandName, Marker } from "../protocol.js";
import { foldLabel } from "../suggest.js";
import { parseSeconds } from "../time.js";
import type { Edge } from "./edge.js";
import type { Feed } from "./feed.js";

const COMMANDS: CommandName[] = ["status", "play", "pause", "speed", "seek", "step", "back", "to"];

/** What a spectator may do. `cancel` goes back to a live match, as it does in the match itself. */
export const commandsAt = (isLive: boolean): CommandName[] =>
  isLive ? [...COMMANDS, "cancel"] : COMMANDS;

export const markersUpTo = ({ tape, take, tick }: Edge): Marker[] =>
  tape.markers(take).filter((marker) => marker.tick <= tick);

/** Where a seek would land, before it is held to the edge. */
async function wantedBy(
  { name, args: [amount] }: Command,
  feed: Feed,
  edge: Edge,
): Promise<number> {
  const tickAt = (timeMs: number): Promise<number> | number =>
    timeMs >= edge.timeMs ? edge.tick : edge.tape.file.tickAt(timeMs, edge.take);
  if (typeof amount === "string") {
    const markers = markersUpTo(edge);
    const word = foldLabel(amount);
    const seconds = parseSeconds(amount);
    if (!markers.some(({ label }) => foldLabel(label) === word)) {
      if (word === "start" || word === "end") return word === "end" ? edge.tick : 0;
      if (seconds !== undefined) return tickAt(seconds * 1000);
    }
    return markerNamed(markers, amount).tick;
  }
  if (typeof amount !== "number") return edge.tick;
  if (name === "seek") return amount;
  if (name === "step") return feed.tick + amount;
  if (name === "to") return tickAt(amount * 1000);
  return Math.min(feed.tick, await tickAt(feed.timeMs - amount * 1000));
}

export function checkAllowed({ name }: Command, isLive: boolean): void {
  const allowed = commandsAt(isLive);
  if (allowed.includes(name)) return;
  const message = `A spectator cannot use "${name}". Commands: ${allowed.join(", ")}.`;
  throw new DoOverError("unauthorized", message);
}

/** Carries out a command on a feed that only its giver is on. */
export async function obey(command: Command, feed: Feed, edge: Edge): Promise<void> {
  if (command.name === "pause") {
    feed.motion = "paused";
  } else if (command.name === "play") {
    if (feed.motion === "paused") feed.motion = "playing";
  } else if (command.name === "speed") {
    feed.speed = command.args[0];
    if (feed.motion === "following" && feed.speed !== 1) feed.motion = "playing";
  } else {
    const wanted = await wantedBy(command, feed, edge);
    if (edge.live && wanted >= edge.tick && command.name !== "step" && command.name !== "back") {
      await feed.seekToEdge(edge);
      return feed.halt(edge);
    }
    await feed.seek(edge, edge.tape.file.timeline(edge.take).clamp(Math.min(wanted, edge.tick)));
    if (feed.motion === "following") feed.motion = "paused";
  }
}
