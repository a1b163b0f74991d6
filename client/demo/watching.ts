import type { Client, Room } from "@colyseus/sdk";
import type { Remote } from "doover/client";
import { command } from "./chat.js";

const address = new URLSearchParams(location.search);
const [replayId, watchedRoomId] = [address.get("replay"), address.get("watch")];

/** The page shows a replay or someone else's match, and has no fighter. */
export const isWatching = replayId !== null || watchedRoomId !== null;

/** The one call that differs from a player's: the rest of the page cannot tell what feeds its room. */
export async function joinToWatch(client: Client): Promise<Room> {
  document.body.classList.add("watching");
  if (replayId === null) return client.joinOrCreate("watch", { roomId: watchedRoomId });
  const { watchTape } = await import("doover/watch");
  const player = address.get("as") ?? undefined;
  return watchTape<Room>(`/tapes/${encodeURIComponent(replayId)}.tape`, { player });
}

/** A link to a moment opens paused there. Any other replay plays from its start. */
export function startReplay(remote: Remote): void {
  const seconds = address.get("t");
  if (replayId !== null) command(remote, seconds === null ? "play" : `to ${seconds}`, () => "");
}

function link(selector: string, query: Record<string, string> | undefined): void {
  for (const anchor of document.querySelectorAll<HTMLAnchorElement>(selector)) {
    anchor.hidden = !query;
    if (query) anchor.href = `?${new URLSearchParams(query)}`;
  }
}

/** Keeps the links up to date: for spectators, to the last match's replay, and to the shown moment. */
export function showLinks(remote: Remote, game: () => { roomId: string; isOver: boolean }): void {
  const offer = document.querySelector("#offer") as HTMLElement;
  remote.on("status", ({ state, tapeId, timeMs }) => {
    const { roomId, isOver } = game();
    if (replayId !== null) {
      const t = String(Math.ceil(timeMs) / 1000);
      return link("#moment", { ...Object.fromEntries(address), t });
    }
    link("#spectate", { watch: watchedRoomId ?? roomId });
    const hasEnded = state === "ended" && tapeId !== null;
    if (hasEnded) link(".replay", { replay: tapeId, as: remote.you });
    // A host may end the recording while play goes on, and then nothing must cover the arena.
    offer.hidden = !hasEnded || !isOver;
  });
}
