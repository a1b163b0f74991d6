import { ClientState, type Client, type Room } from "@colyseus/core";
import type { Write } from "../../graph/restore.js";
import {
  relink,
  resetDetached,
  reshapesSchema,
  typeCollections,
} from "../../schema/v5/change-trees.js";
import {
  $changes,
  collectionOf,
  fieldsOf,
  treeOf,
  type Encoder,
  type SchemaInstance,
  type Synced,
  type Tree,
} from "../../schema/v5/internals.js";
import { patchBetween } from "../../schema/v5/patch-writer.js";
import { reuseRefIds } from "../../schema/v5/reuse-ref-ids.js";
import { NO_VIEW, takeSnapshot, type Snapshot } from "../../schema/v5/snapshot.js";
import { hasBit, viewersOf, type ViewGrants } from "../../schema/v5/view-grants.js";
import { onWallClock } from "../../time/globals.js";
import { wrap } from "../driver/wrap.js";
import { serializerOf, type Serializer } from "./serializer.js";

/** What the clients had when they were last told anything. */
interface Told {
  encoder: Encoder;
  snapshot: Snapshot;
  viewIds: Map<Client, number>;
}

const viewIdOf = (client: Client): number =>
  (client.view as { id: number } | undefined)?.id ?? NO_VIEW;

/** Whether Schema's own tracking would get a write to the clients. */
function isTrackable(write: Write): boolean {
  const { binding, from, to } = write;
  if (reshapesSchema(write)) return false;
  const tree = treeOf(binding.object);
  if (!tree) return true;
  const isLost = (
    { unreliable, fullStateOnly }: ReturnType<typeof fieldsOf>[number],
    i: number,
  ): boolean =>
    (unreliable || fullStateOnly || tree.paused || tree.isFullStateOnly) &&
    !Object.is(from.values[i], to.values[i]);
  return !fieldsOf(tree.ref.constructor).some(isLost);
}

/** Every element that a view sees counts as sent, since the patch that follows a restore sends it. */
function markStreamsSent({ root }: Encoder): void {
  for (const { [$changes]: tree } of root.streamTrees) {
    const stream = collectionOf(tree.ref)._stream;
    if (!stream) continue;
    const elements: [Tree, number][] = [];
    tree.forEachChild((child, index) => elements.push([child, index]));
    const sentTo = (viewId: number): Set<number> =>
      new Set(
        elements
          .filter(([child]) => hasBit(viewersOf(child, []), viewId))
          .map(([, index]) => index),
      );
    stream.sentByView = new Map(
      [...root.activeViews.keys()].map((viewId) => [viewId, sentTo(viewId)]),
    );
    stream.sentBroadcast = new Set(
      root.activeViews.size === 0 ? elements.map(([, index]) => index) : [],
    );
    stream.pendingByView.clear();
    stream.broadcastPending.clear();
    stream.broadcastDeletes.clear();
  }
}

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
    private readonly views: ViewGrants,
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
      wrap<Serializer["reset"]>(next, "reset", (reset) => (state: Synced) => {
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
    if (encoder?.root.types.hasFilters) this.views.read(encoder.state);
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
        for (const { binding } of writes) this.tidy(treeOf(binding.object));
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

  private swapState(encoder: Encoder, state: Synced): void {
    const release = this.suspended ? undefined : onWallClock(() => this.suspendPatches());
    encoder.state = state;
    if (release) onWallClock(release);
  }

  private flush(): void {
    const { room } = this;
    const serializer = serializerOf(room);
    // A room with `defineInput` stamps each patch with its time.
    const inputs = (room as unknown as { _inputController?: object })._inputController;
    if (serializer.encoder)
      serializer.applyPatches(room.clients, room.state, inputs && { sNow: room.clock.elapsedTime });
  }

  private begin(): () => void {
    const { encoder } = this;
    if (this.suspensions === 0 && encoder) {
      this.flush();
      const joined = this.room.clients.filter((client) => client.state === ClientState.JOINED);
      const viewIds = new Map([...joined].map((client) => [client, viewIdOf(client)]));
      this.told = { encoder, snapshot: takeSnapshot(encoder.root, encoder.state), viewIds };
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
    const { root, state } = encoder;
    const trees = relink(
      root,
      state,
      told?.encoder === encoder ? (all) => reuseRefIds(all, told.snapshot) : undefined,
    );
    if (withViews && root.types.hasFilters) this.views.write(root, trees);
    for (const view of root.activeViews.values()) view.deref()?.changes.clear();
    markStreamsSent(encoder);
    // Encoding is what has Schema work out the filters of objects with several parents.
    if (root.pendingFilterRefresh.length > 0) {
      encoder.encode();
      encoder.discardChanges();
    }
    serializerOf(this.room).needFullEncode = true;
  }

  /** An object that is in the world but not in the state must be whole when the game attaches it. */
  private tidy(tree: Tree | undefined): void {
    if (!tree || tree.root) return;
    if (tree._isSchema) typeCollections(tree.ref as SchemaInstance);
    resetDetached(tree);
  }

  private send({ encoder, snapshot, viewIds }: Told): void {
    if (viewIds.size === 0) return;
    const now = takeSnapshot(encoder.root, encoder.state);
    const patches = new Map<string, Uint8Array | undefined>();
    for (const [client, viewId] of viewIds) {
      if (client.state !== ClientState.JOINED) continue;
      const key = `${viewId}/${viewIdOf(client)}`;
      if (!patches.has(key)) {
        patches.set(
          key,
          patchBetween(encoder, { snapshot, viewId }, { snapshot: now, viewId: viewIdOf(client) }),
        );
      }
      const patch = patches.get(key);
      if (patch) client.raw(patch);
    }
  }
}
