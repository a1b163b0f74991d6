export { connect } from "./remote.js";
export type { Remote, RemoteEvents, RoomLike } from "./remote.js";
export { DoOverError } from "../shared/errors.js";
export type { ErrorCode } from "../shared/errors.js";
export type {
  ClipMessage,
  CommandName,
  ErrorMessage,
  Marker,
  State,
  Status,
  TapeSummary,
  Vote,
} from "../shared/protocol.js";
