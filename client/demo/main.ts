import "doover/elements";
import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import type { ArenaData, ChatLine } from "../../shared/demo/arena.js";
import { blend } from "./blend.js";
import { command, say, wireChat } from "./chat.js";
import { VIEW, drawArena, fitArena } from "./draw.js";
import { PastSelf } from "./ghost.js";
import { watchInput } from "./input.js";
import { showKillcams } from "./killcam.js";
import { isWatching, joinToWatch, showLinks, startReplay } from "./watching.js";

const PATCH_MS = 1000 / 30;
const CALL_SIGNS = ["Comet", "Nova", "Orbit", "Quasar", "Zenith", "Pulsar", "Meteor", "Halo"];

function remembered(storage: Storage, key: string, fresh: string): string {
  const value = storage.getItem(key) ?? fresh;
  storage.setItem(key, value);
  return value;
}

/** A reload is the same player, and a new tab is another. All tabs of a browser share their tapes. */
function profile(): { playerId: string; name: string } {
  const [sign, number, browser, tab] = crypto.getRandomValues(new Uint32Array(4));
  const name = remembered(
    sessionStorage,
    "name",
    `${CALL_SIGNS[sign % CALL_SIGNS.length]} ${number % 100}`,
  );
  const browserId = remembered(localStorage, "browserId", `${browser}`);
  return {
    playerId: remembered(sessionStorage, "playerId", `${browserId}-${tab}`),
    name: new URLSearchParams(location.search).get("name") ?? name,
  };
}

async function main(): Promise<void> {
  const canvas = document.querySelector("#arena") as HTMLCanvasElement;
  const pen = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  const client = new Client(location.origin);
  let room = await (isWatching ? joinToWatch(client) : client.joinOrCreate("arena", profile()));
  // Given the client, it follows the match through a restart of the server.
  const remote = connect(room, { client });

  let state: ArenaData | undefined;
  let previous: ArenaData | undefined;
  let patchedAt = 0;
  let patchMs = PATCH_MS;
  let stale = true;
  let sent = "";

  const isStill = (): boolean => (isWatching ? !remote.status.playing : remote.frozen);
  const bar = document.querySelector("doover-bar");
  const names = new Map<string, string>();
  // Those who left before this page joined are known only by their ids.
  const nameOf = (id: string): string =>
    names.get(id) ?? (/^\d+-/.test(id) ? "another player" : id);
  remote.on("status", () => canvas.classList.toggle("frozen", isStill()));
  remote.on("jump", () => (previous = undefined));
  showLinks(remote, () => ({ roomId: room.roomId, isOver: state?.phase === "over" }));
  if (isWatching && bar) bar.remote = remote;
  startReplay(remote);
  showKillcams(remote, () => state?.fighters[remote.you]);
  const pastSelf = new PastSelf(remote);

  const listenToRoom = (): void => {
    // The arena holds a seat for 10 s, which is about this many tries.
    room.reconnection.maxRetries = 6;
    room.onMessage<ChatLine>("chat", ({ name, text }) => say("chat", text, name));
    room.onStateChange(() => {
      [previous, state] = [state, room.state.toJSON() as ArenaData];
      // A replay has its own pace.
      if (isWatching) patchMs = Math.min(performance.now() - patchedAt, 5 * PATCH_MS);
      patchedAt = performance.now();
      stale = true;
      pastSelf.record(state);
    });
    room.onMessage<[string, string][]>("names", (present) => {
      for (const [id, name] of present) names.set(id, name);
      if (bar) Object.assign(bar, { remote, names: nameOf });
    });
    room.send("names");
    sent = "";
  };
  listenToRoom();
  remote.on("moved", (moved) => {
    room = moved.room;
    listenToRoom();
  });
  remote.on("status", () => {
    if (!remote.connected && !remote.reconnecting)
      say("error", "Disconnected. Reload the page to play again.");
  });
  // A commit brings a ghost, and no patch.
  remote.on("status", () => (stale = true));
  wireChat(remote, (text) => room.send("chat", text));
  window.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey) return;
    if (event.key === "F8") command(remote, "save", () => "Tape saved.");
    if (event.code !== "KeyP" || event.target instanceof HTMLInputElement) return;
    if (isWatching) return command(remote, isStill() ? "play" : "pause", () => "");
    const waiting = remote.status.state === "paused" && remote.status.resumeInMs === null;
    command(remote, waiting ? "resume" : "pause");
  });

  const held = watchInput(canvas);
  // Also while frozen: with `heldInputs`, the server delivers the latest when play goes on.
  setInterval(() => {
    const input = held(state?.fighters[remote.you]);
    const sending = remote.connected ? JSON.stringify(input) : "";
    if (sending && sending !== sent) room.send("input", input);
    sent = sending;
  }, PATCH_MS);

  const frame = (): void => {
    requestAnimationFrame(frame);
    const width = Math.round(canvas.clientWidth * Math.min(2, devicePixelRatio));
    if (canvas.width !== width) {
      [canvas.width, canvas.height] = [width, Math.ceil((width * VIEW.height) / VIEW.width)];
      stale = true;
    }
    if (!state || !stale) return;
    const share = isStill() ? 1 : (performance.now() - patchedAt) / patchMs;
    stale = share < 1;
    const shown = previous && stale ? blend(previous, state, share) : state;
    fitArena(pen);
    drawArena(pen, shown, remote.you);
    pastSelf.draw(pen, shown);
  };
  frame();
}

main().catch((error: Error) =>
  say("error", `Could not ${isWatching ? "show the match" : "join the arena"}: ${error.message}`),
);
