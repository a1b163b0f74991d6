import { Delayed, Room } from "@colyseus/core";
import { readFields, writeFields, type Fields } from "../../graph/adapters/objects.js";
import { differs, type Adapter } from "../../graph/tracker.js";
import { LATE_ROOM_FIELDS } from "../v0.18/internals.js";

/** Stands for a room's part of the world: its state, and the fields that the game gave it. */
export class RoomWorld {
  /** The fields that the game had given it when `onCreate` ended. */
  firstFields: string[] | undefined;

  constructor(readonly room: Room) {}

  /** Call it when `onCreate` has ended. It gives what those fields hold. */
  noteFirstFields(): unknown[] {
    const values: unknown[] = [];
    readFields(this.room, gameFields(this.room), (this.firstFields = []), values);
    return values;
  }
}

let colyseusFields: Set<string> | undefined;

function isGameField(key: string): boolean {
  colyseusFields ??= new Set([...Object.keys(new Room()), ...LATE_ROOM_FIELDS, "state"]);
  // Colyseus only declares `inputs`. Games put their own things there too.
  return key === "inputs" || !colyseusFields.has(key);
}

const gameFields = (room: Room): string[] => Object.keys(room).filter(isGameField);

export const roomWorldAdapter: Adapter = {
  type: { kind: "object", name: "(room)" },
  firstKeys: (object) => (object as RoomWorld).firstFields,
  read(object, keys, values) {
    const { room } = object as RoomWorld;
    keys.push("state");
    values.push(room.state);
    readFields(room, gameFields(room), keys, values);
  },
  write(object, keys, values) {
    const { room } = object as RoomWorld;
    const current: unknown[] = [];
    readFields(room, gameFields(room), current, []);
    writeFields(room, current, keys.slice(1), values.slice(1));
    // Colyseus cannot go back to having no state.
    if (values[0] && values[0] !== room.state) room.state = values[0];
  },
  scan(tracker, scanner) {
    const { room } = tracker.object as RoomWorld;
    const { keys } = tracker;
    const names = Object.keys(room);
    let found = 1;
    for (let i = 0; i < names.length; i++) {
      if (names[i] === keys[found]) found++;
      else if (isGameField(names[i])) return false;
    }
    if (found !== keys.length) return false;
    for (let i = 0; i < found; i++) {
      const value = (room as unknown as Fields)[keys[i] as string];
      if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
    }
    return true;
  },
};

/** `elapsedTime` is last, because it drifts. */
const TIMER_FIELDS = ["handler", "args", "time", "type", "active", "paused", "elapsedTime"];

export const timerAdapter: Adapter = {
  type: { kind: "object", name: "Delayed" },
  drifts: true,
  read(object, keys, values) {
    keys.push(...TIMER_FIELDS);
    for (const field of TIMER_FIELDS) values.push((object as Fields)[field]);
  },
  write(object, keys, values) {
    keys.forEach((key, i) => ((object as Fields)[key as string] = values[i]));
  },
  scan(tracker, scanner) {
    const timer = tracker.object as Fields;
    for (let i = 0; i < TIMER_FIELDS.length - 1; i++) {
      const value = timer[TIMER_FIELDS[i]];
      if (differs(tracker, i, value)) scanner.cell(tracker, i, value);
    }
    scanner.drift(tracker, timer.elapsedTime);
    return true;
  },
};

export const isTimer = (object: object): boolean => object instanceof Delayed;
