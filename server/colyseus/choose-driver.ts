import { Room } from "@colyseus/core";
import { DoOverError } from "../../shared/errors.js";
import { useColyseusOf } from "../peers.js";
import { SUPPORTED, type RoomDriver } from "./driver/room-driver.js";
import { Driver016 } from "./v0.16/driver.js";
import { Driver017 } from "./v0.17/driver.js";
import { Driver018 } from "./v0.18/driver.js";

const drivers = new WeakMap<Room, RoomDriver>();

/** The version is told by what Colyseus has, because a bundled server has no package.json to read. */
function makeDriver(room: Room): RoomDriver {
  useColyseusOf(room);
  const methods = Room.prototype;
  if ("setFixedTimestep" in methods) return new Driver018(room);
  if ("onMessageBytes" in methods) return new Driver017(room);
  if ("__init" in methods) return new Driver016(room);
  throw new DoOverError(
    "unsupported",
    `This Colyseus is older than 0.16, or unknown. DoOver supports ${SUPPORTED}.`,
  );
}

/** The one driver of a room, for the Colyseus that is installed. */
export function driverFor(room: Room): RoomDriver {
  if (!drivers.has(room)) drivers.set(room, makeDriver(room));
  return drivers.get(room) as RoomDriver;
}
