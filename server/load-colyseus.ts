import { createRequire } from "node:module";
import { offerColyseus, useColyseusOf } from "./peers.js";

/**
 * Has DoOver reach the Colyseus that a room class comes from, even if the game has never loaded
 * `doover/colyseus`. False if the class comes from another installation.
 */
export async function loadColyseusOf(RoomClass: { prototype: object }): Promise<boolean> {
  const { prototype } = Object(RoomClass) as typeof RoomClass;
  if (useColyseusOf(prototype)) return true;
  const require = createRequire(import.meta.url);
  // Schema tells how the game is loaded: core 0.18 gives `require` its ES module where Node allows.
  if (require.resolve("@colyseus/schema") in require.cache) {
    offerColyseus({ core: require("@colyseus/core"), schema: require("@colyseus/schema") });
    if (useColyseusOf(prototype)) return true;
  }
  offerColyseus({ core: await import("@colyseus/core"), schema: await import("@colyseus/schema") });
  return useColyseusOf(prototype);
}
