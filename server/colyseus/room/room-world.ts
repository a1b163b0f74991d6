import { Delayed, Room } from "@colyseus/core";
import { readFields, writeFields, type Fields } from "../../graph/adapters/objects.js";
import { differs, type Adapter } from "../../graph/tracker.js";
import type { RoomDriver } from "../driver/room-driver.js";

/** Stands for a room's part of the world: its state, and the fields that the game gave it. */
export class RoomWorld {
  /** The fields that the game had given it when `onCreate` ended. */
  firstFields: string[] | undefined;

  readonly room: Room;
  private readonly colyseusFields: Set<string>;

  constructor({ room, lateFields }: RoomDriver) {
    this.room = room;
    // Colyseus only declares `inputs`. Games put their own things there too.
    const declared = Object.keys(new Room()).filter((key) => key !== "inputs");
    this.colyseusFields = new Set([...declared, ...lateFields, "state"]);
  }

  isGameField(key: string): boolean {
    return !this.colyseusFields.has(key);
  }

  gameFields(): string[] {
    return Object.keys(this.room).filter((key) => this.isGameField(key));
  }

  /** Call it when `onCreate` has ended. */
  noteFirstFields(): void {
    this.firstFields = this.gameFields();
  }
}

export const roomWorldAdapter: Adapter = {
  type: { kind: "object", name: "(room)" },
  firstKeys: (object) => (object as RoomWorld).firstFields,
  read(object, keys, values) {
    const { room } = object as RoomWorld;
    keys.push("state");
    values.push(room.state);
    readFields(room, (object as RoomWorld).gameFields(), keys, values);
  },
  write(object, keys, values) {
    const { room } = object as RoomWorld;
    const current: unknown[] = [];
    readFields(room, (object as RoomWorld).gameFields(), current, []);
    writeFields(room, current, keys.slice(1), values.slice(1));
    // Colyseus cannot go back to having no state.
    if (values[0] && values[0] !== room.state) room.state = values[0];
  },
  scan(tracker, scanner) {
    const world = tracker.object as RoomWorld;
    const { room } = world;
    const { keys } = tracker;
    const names = Object.keys(room);
    let found = 1;
    for (let i = 0; i < names.length; i++) {
      if (names[i] === keys[found]) found++;
      else if (world.isGameField(names[i])) return false;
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
