import { Client } from "@colyseus/sdk";
import { connect } from "doover/client";
import "doover/elements";
import type { ArenaData, ChatLine } from "../../shared/demo/arena.js";
import { blend } from "./blend.js";
import { command, say, wireChat } from "./chat.js";
import { drawArena, fitArena, VIEW } from "./draw.js";
import { PastSelf } from "./ghost.js";
import { watchInput } from "./input.js";
import { showKillcams } from "./killcam.js";

const PATCH_MS = 1000 / 30;
const CALL_SIGNS = ["Comet", "Nova", "Orbit", "Quasar", "Zenith", "Pulsar", "Meteor", "Halo"];

/** Kept for the life of the tab: a reload is the same player, and a new tab is another. */
function remembered(key: string, fresh: string): string {
  const value = sessionStorage.getItem(key) ?? fresh;
  sessionStorage.setItem(key, value);
  return value;
}

function profile(): { playerId: string; name: string } {
  const [sign, number] = crypto.getRandomValues(new Uint8Array(2));
  const name = remembered("name", `${CALL_SIGNS[sign % CALL_SIGNS.length]} ${number % 100}`);
  return {
    playerId: remembered("playerId", crypto.getRandomValues(new Uint32Array(2)).join("-")),
    name: new URLSearchParams(location.search).get("name") ?? name,
  };
}

async function main(): Promise<void> {
  const canvas = document.querySelector("#arena") as HTMLCanvasElement;
  const pen = canvas.getContext("2d", { alpha: false }) as CanvasRenderingContext2D;
  const room = await new Client(location.origin).joinOrCreate("arena", profile());
  // The arena holds no seats, so there would be nothing to reconnect to.
  room.reconnection.enabled = false;
  room.onLeave(() => say("error", "Disconnected. Reload the page to play again."));
  room.onMessage<ChatLine>("chat", ({ name, text }) => say("chat", text, name));

  let state: ArenaData | undefined;
  let previous: ArenaData | undefined;
  let patchedAt = 0;
  let stale = true;
  room.onStateChange(() => {
    [previous, state] = [state, room.state.toJSON() as ArenaData];
    patchedAt = performance.now();
    stale = true;
  });

  const remote = connect(room);
  const bar = document.querySelector("doover-bar");
  // Names are remembered, because a scrub can go back to before the host's fighter existed.
  const names = new Map<string, string>();
  room.onStateChange(() => {
    for (const [id, { name }] of Object.entries(state?.fighters ?? {})) names.set(id, name);
  });
  if (bar) Object.assign(bar, { remote, names });
  remote.on("status", () => canvas.classList.toggle("frozen", remote.frozen));
  showKillcams(remote, () => state?.fighters[remote.you]);
  const pastSelf = new PastSelf(remote);
  room.onStateChange(() => state && pastSelf.record(state));
  // A commit brings a ghost, and no patch.
  remote.on("status", () => (stale = true));
  wireChat(remote, (text) => room.send("chat", text));
  window.addEventListener("keydown", (event) => {
    if (event.repeat || event.ctrlKey || event.metaKey) return;
    if (event.key === "F8") command(remote, "save", () => "Tape saved.");
    if (event.code !== "KeyP" || event.target instanceof HTMLInputElement) return;
    const waiting = remote.status.state === "paused" && remote.status.resumeInMs === null;
    command(remote, waiting ? "resume" : "pause");
  });

  const held = watchInput(canvas);
  let sent = "";
  const sendInput = (): void => {
    const input = held(state?.fighters[remote.you]);
    if (remote.frozen || !remote.connected || JSON.stringify(input) === sent) return;
    sent = JSON.stringify(input);
    room.send("input", input);
  };
  setInterval(sendInput, PATCH_MS);
  // The server dropped input while frozen, and a commit brought back whatever was held then.
  remote.on("resumed", () => {
    sent = "";
    sendInput();
  });

  const frame = (): void => {
    requestAnimationFrame(frame);
    const width = Math.round(canvas.clientWidth * Math.min(2, devicePixelRatio));
    if (canvas.width !== width) {
      [canvas.width, canvas.height] = [width, Math.ceil((width * VIEW.height) / VIEW.width)];
      stale = true;
    }
    if (!state || !stale) return;
    const share = remote.frozen ? 1 : (performance.now() - patchedAt) / PATCH_MS;
    stale = share < 1;
    const shown = previous && stale ? blend(previous, state, share) : state;
    fitArena(pen);
    drawArena(pen, shown, remote.you);
    pastSelf.draw(pen, shown);
  };
  frame();
}

main().catch((error: Error) => say("error", `Could not join the arena: ${error.message}`));
