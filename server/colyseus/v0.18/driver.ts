import * as core from "@colyseus/core";
import type { Client, ClientPrivate, ISendOptions, Room } from "@colyseus/core";
import { alreadyAttached } from "../driver/room-driver.js";
import { Driver017 } from "../v0.17/driver.js";
import { RoomPrediction } from "./prediction.js";

/** `@colyseus/core` 0.18, which adds plugins, a fixed step, requests and prediction to 0.17. */
export class Driver018 extends Driver017 {
  override readonly loopMethods = { variable: "setTimestep", fixed: "setFixedTimestep" };
  override readonly intervalMethods = ["_armUnreliablePatches"];
  override readonly frameMask = 0x1f;
  override readonly prediction = new RoomPrediction(this.room);
  protected override readonly secondField = "_messageCountResetsAt";

  constructor(room: Room) {
    super(room);
    this.lateFields.push("plugins", "_autoPlugins", "_inputController");
  }

  override check(): void {
    super.check();
    this.prediction.check();
  }

  /** As one of the room's plugins, it is installed when Colyseus sets those up. */
  override attach(plugin: object): void {
    const { room } = this;
    super.attach(plugin, () => {
      if (room.plugins?.doover) throw alreadyAttached();
      room.plugins = { ...room.plugins, doover: plugin };
    });
  }

  override refuseRequest(client: Client, requestId: number): void {
    const { getMessageBytes, Protocol, ResponseStatus } = core;
    client.enqueueRaw(
      getMessageBytes[Protocol.ROOM_RESPONSE](requestId, ResponseStatus.REJECTED, "frozen"),
    );
  }

  override enqueue(client: Client, frame: Uint8Array, options?: ISendOptions): void {
    core.enqueueClientRaw(client as Client & ClientPrivate, frame, options);
  }

  protected override ownMembers(): string[] {
    return [...super.ownMembers(), ...this.intervalMethods];
  }
}
