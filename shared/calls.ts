import { limits } from "./limits.js";
import type { Call, Marker } from "./protocol.js";

/** The label of a call's marker. Its prefix keeps a player from taking over one of the game's, such as "goal". */
export const callLabel = (reason: string): string =>
  [...(reason ? `call: ${reason}` : "call")].slice(0, limits.labelLength).join("").trim();

export const marksCall = ({ tick, label }: Marker, call: Call): boolean =>
  tick === call.tick && label === callLabel(call.reason);
