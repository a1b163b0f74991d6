import { reportMatchmakingErrors } from "./colyseus/matchmaking-errors.js";

export { adminRoutes, type AdminRoutesOptions } from "./colyseus/admin/routes.js";
export { hostOnly } from "./colyseus/host-only.js";
export { DoOver, type DoOverOptions } from "./colyseus/plugin.js";

export { resumeMatch } from "./resume/resume-match.js";
export type { ResumeOptions } from "./resume/resume-point.js";

reportMatchmakingErrors();
