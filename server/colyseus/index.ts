import { reportMatchmakingErrors } from "./matchmaking-errors.js";

export { adminRoutes, type AdminRoutesOptions } from "./admin/routes.js";
export { hostOnly } from "./host-only.js";
export { DoOver, type DoOverOptions } from "./plugin.js";

reportMatchmakingErrors();
