import "./platform.js";

export { DoOverError, type ErrorCode } from "../shared/errors.js";
export type { Command, Marker, Status, TapeSummary } from "../shared/protocol.js";
export type { TapeQuery } from "../shared/tape/query.js";
export { loadConfig } from "./control/config/file.js";
export { allOf, anyOf, league, roles } from "./control/policies/authorize.js";
export type { Role } from "./control/config/policy-options.js";
export { Recording, type RecordingOptions } from "./api/recording.js";
export { recordings, type RecordingsStats } from "./api/recordings.js";
export type { Slice } from "./graph/slices.js";
export { tapeRoutes, type TapeAccess, type TapeRoutesOptions } from "./http/tape-routes.js";
export type { MatchOptions, MatchPhase } from "./rounds/options.js";
export { Match } from "./rounds/match.js";
export type { MatchTimer } from "./time/timer.js";
export { FileTapeStore } from "./stores/file.js";
export { MemoryTapeStore } from "./stores/memory.js";
export { S3TapeStore } from "./stores/s3.js";
export type { TapeSink, TapeStore } from "./stores/store.js";
