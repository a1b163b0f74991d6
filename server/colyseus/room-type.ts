/** For folders that name a room in their types, but must load without Colyseus. */
export type { Room } from "@colyseus/core";
