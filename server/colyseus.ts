import { reportMatchmakingErrors } from "./colyseus/matchmaking-errors.js";
import { roomExtensions } from "./colyseus/plugin.js";
import { installHandOver } from "./hand-over/install.js";
import { redeemTickets } from "./hand-over/ticket-route.js";

export { adminRoutes, type AdminRoutesOptions } from "./colyseus/admin/routes.js";
export { hostOnly } from "./colyseus/host-only.js";
export { DoOver, type DoOverOptions } from "./colyseus/plugin.js";
export {
  watchRoom,
  type WatchAccess,
  type WatchRequest,
  type WatchRoomOptions,
} from "./colyseus/watch/watch-room.js";

export { resumeMatch } from "./resume/resume-match.js";
export type { ResumeOptions } from "./resume/resume-point.js";

redeemTickets();
reportMatchmakingErrors();
roomExtensions.add(installHandOver);
