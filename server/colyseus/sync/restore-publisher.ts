import { ClientState, Protocol, type Client, type Room } from "@colyseus/core";
import { encode } from "@colyseus/schema";
import type { Primitives } from "../../../shared/wire/patch-writer.js";
import type { Write } from "../../graph/restore.js";
import { resetDetached } from "../../schema/relink.js";
import type { Snapshot } from "../../schema/snapshot.js";
import { isTrackable, type StateSync, type Views } from "../../schema/state-sync.js";
import type { Encoder } from "../../schema/version.js";
import { onWallClock } from "../../time/globals.js";
import { wrap } from "../driver/wrap.js";
import { serializerOf, type Serializer } from "./serializer.js";

/** What the clients had when they were last told anything. */
interface Told {
  encoder: Encoder;
  snapshot: Snapshot;
  clients: Client[];
}

const viewsOf = (clients: Iterable<Client>): Views =>
  Array.from(clients, (client) => client.view ?? undefined);

/**
 * Tells clients what a restore changed. A change of values goes through Schema's tracking. Anything
 * more is written behind its back, and each client gets one patch made by comparing before with after.
 */
export class RestorePublisher {
  private suspensions = 0;
  private told: Told | undefined;
  private readonly waiting: (() => void)[] = [];

  constructor(
    private readonly room: Room,
    private readonly sync: StateSync,
  ) {
    for (const name of ["broadcastPatch", "broadcastUnreliablePatch"]) {
      if (!(name in room)) continue;
      wrap<() => boolean>(
        room,
        name,
        (broadcast) => () => !this.suspended && onWallClock(broadcast),
      );
    }
    // Assigning `room.state` makes a new serializer, whose ids the clients that are here could not follow.
    wrap<(next: Serializer) => void>(room, "setSerializer", (use) => (next: Serializer) => {
      const last = serializerOf(room);
      use(next);
      wrap<Serializer["reset"]>(next, "reset", (reset) => (state: object) => {
        if (last.encoder?.state.constructor !== state.constructor) return reset(state);
        use(last);
        this.swapState(last.encoder, state);
      });
    });
  }

  /** Nothing may be sent: the live state is not what clients should see. */
  get suspended(): boolean {
    return this.suspensions > 0;
  }

  private get encoder(): Encoder | undefined {
    return serializerOf(this.room).encoder;
  }

  /** Brings the grants up to date with what the clients' views see. */
  readViews(): void {
    const { encoder } = this;
    if (encoder) this.sync.readViews(encoder, this.room.clock.elapsedTime);
  }

  /** The shown position has become the present. */
  committed(): void {
    this.sync.committed(this.room.clock.elapsedTime);
  }

  whenResumed(work: () => void): void {
    this.waiting.push(work);
  }

  /** `valuesOnly` says that no write touches the seats, the grants or which state the room has. */
  restore(writes: readonly Write[], valuesOnly: boolean, write: () => void): void {
    if (!this.suspended && valuesOnly && writes.every(isTrackable)) {
      try {
        return write();
      } finally {
        if (writes.length > 0) this.flush();
      }
    }
    const end = this.begin();
    try {
      write();
    } finally {
      try {
        this.relink(true);
        resetDetached(writes);
      } finally {
        end();
      }
    }
  }

  /** Sends nothing until the result is called, and then only the net change. */
  suspendPatches(): () => void {
    const end = this.begin();
    return () => {
      try {
        this.relink(false);
      } finally {
        end();
      }
    };
  }

  private swapState(encoder: Encoder, state: object): void {
    const release = this.suspended ? undefined : onWallClock(() => this.suspendPatches());
    encoder.state = state;
    if (release) onWallClock(release);
  }

  private flush(): void {
    const { room } = this;
    const serializer = serializerOf(room);
    // A room with `defineInput` stamps each patch with its time.
    const inputs = (room as unknown as { _inputController?: object })._inputController;
    if (!serializer.encoder) return;
    // Colyseus 0.16 keeps its cached state if a change is made while nobody is there.
    serializer.needFullEncode = true;
    serializer.applyPatches(room.clients, room.state, inputs && { sNow: room.clock.elapsedTime });
  }

  private begin(): () => void {
    const { encoder } = this;
    if (this.suspensions === 0 && encoder) {
      this.flush();
      const clients = [...this.room.clients].filter(({ state }) => state === ClientState.JOINED);
      this.told = { encoder, snapshot: this.sync.snapshot(encoder, viewsOf(clients)), clients };
    }
    this.suspensions++;
    return () => {
      if (--this.suspensions > 0) return;
      const { told } = this;
      this.told = undefined;
      if (told && told.encoder === this.encoder) this.send(told);
      for (const work of this.waiting.splice(0)) work();
    };
  }

  private relink(withViews: boolean): void {
    const { encoder, told } = this;
    if (!encoder) return;
    const snapshot = told?.encoder === encoder ? told.snapshot : undefined;
    this.sync.relink(encoder, snapshot, viewsOf(this.room.clients), withViews);
    serializerOf(this.room).needFullEncode = true;
  }

  private send({ encoder, snapshot, clients }: Told): void {
    if (clients.length === 0) return;
    const patches = this.sync.patches(encoder, snapshot, viewsOf(clients), {
      encode: encode as unknown as Primitives,
      code: Protocol.ROOM_STATE_PATCH,
    });
    clients.forEach((client, i) => {
      const patch = patches[i];
      if (patch && client.state === ClientState.JOINED) client.raw(patch);
    });
  }
}
