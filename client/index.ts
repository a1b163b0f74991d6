export { connect } from "./remote.js";
export type { ConnectOptions, Remote, RemoteEvents, RoomLike } from "./remote.js";
export { DoOverError } from "../shared/errors.js";
export type { ErrorCode } from "../shared/errors.js";
export type {
  ClipMessage,
  CommandName,
  ErrorMessage,
  HandOverStage,
  JumpMessage,
  LiveStatus,
  Marker,
  Moves,
  State,
  Status,
  TapeSummary,
  Vote,
  Warning,
} from "../shared/protocol.js";
