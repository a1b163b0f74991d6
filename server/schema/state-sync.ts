import { writeDiff } from "../../shared/wire/diff.js";
import { zeroOf } from "../../shared/wire/nodes.js";
import { PatchWriter, type Primitives } from "../../shared/wire/patch-writer.js";
import type { Write } from "../graph/restore.js";
import { fieldsOf, type FieldInfo } from "./fields.js";
import { needsRelink, relink } from "./relink.js";
import { reuseRefIds } from "./reuse-ref-ids.js";
import { takeSnapshot, type Snapshot, type WireNode } from "./snapshot.js";
import type { Encoder, SchemaVersion, ViewAccess } from "./version.js";
import { treeOf, versionOf } from "./versions.js";
import { ViewGrants, type ViewHolder } from "./view-grants.js";
import type { Grants, View } from "./views.js";

/** The view of each of a list of clients. */
export type Views = readonly (View | undefined)[];

/** Whether Schema's own tracking would get a write to the clients. */
export function isTrackable(write: Write): boolean {
  const { binding, from, to } = write;
  if (needsRelink(write)) return false;
  const tree = binding.adapter.type.kind === "schema" && treeOf(binding.object);
  if (!tree) return true;
  const isMuted = tree.paused || tree.isFullStateOnly;
  const isLost = (field: FieldInfo, i: number): boolean =>
    !Object.is(from.values[i], to.values[i]) &&
    (isMuted ||
      field.unreliable ||
      field.fullStateOnly ||
      (to.values[i] == null && zeroOf(field) !== undefined));
  return !fieldsOf(tree.ref.constructor).some(isLost);
}

/** Keeps one room's Schema state and views in step with its restores, on any supported version. */
export class StateSync {
  private parts: { version: SchemaVersion; access: ViewAccess; grants: ViewGrants } | undefined;

  constructor(
    private readonly grants: Grants,
    private readonly seats: ReadonlyMap<string, ViewHolder>,
  ) {}

  /** Brings the grants up to date with what the seats' views see. */
  readViews(encoder: Encoder, nowMs: number): void {
    if (encoder.root.types.hasFilters) this.partsFor(encoder).grants.read(encoder.state, nowMs);
  }

  /** The match goes on from this time. */
  committed(nowMs: number): void {
    this.parts?.grants.revokeSince(nowMs);
  }

  /** What clients with these views have, once Schema has sent its changes. */
  snapshot(encoder: Encoder, views: Views): Snapshot {
    const { version, access } = this.partsFor(encoder);
    return takeSnapshot(version, access, encoder.state, views);
  }

  /**
   * Mends Schema's bookkeeping after raw writes, and leaves it nothing to send. Objects get the ids that
   * they had in `told`. With `writeViews`, the seats' views are made to see what the grants say.
   */
  relink(encoder: Encoder, told: Snapshot | undefined, views: Views, writeViews: boolean): void {
    const { version, access, grants } = this.partsFor(encoder);
    const { root, state } = encoder;
    const trees = relink(version, root, state, {
      identify: told && ((all) => reuseRefIds(version, all, told)),
    });
    if (writeViews && root.types.hasFilters) grants.write(root, trees);
    const seated = [...this.seats.values()].map((seat) => seat.stateView);
    access.markSent(
      encoder,
      [...views, ...seated].filter((view) => view !== undefined),
    );
  }

  /** For each client of `told`, whose views are now these, the one patch that brings it up to date. */
  patches(
    encoder: Encoder,
    told: Snapshot,
    views: Views,
    { encode, code }: { encode: Primitives; code: number },
  ): (Uint8Array | undefined)[] {
    const { version } = this.partsFor(encoder);
    const out = new PatchWriter({
      encode,
      encoderOf: ({ tree }: WireNode, field: FieldInfo) => version.encoderOf?.(tree.ref, field),
      writeClass: (bytes, declared, { tree }: WireNode, at) =>
        encoder.tryEncodeTypeId(bytes, declared, tree.ref.constructor, at),
    });
    writeDiff(out, version, told, this.snapshot(encoder, views));
    return out.finish(views.length, code);
  }

  private partsFor({ state }: Encoder): NonNullable<StateSync["parts"]> {
    if (this.parts) return this.parts;
    const version = versionOf(state) as SchemaVersion;
    const access = version.viewAccess();
    const grants = new ViewGrants(version, access, this.grants, this.seats);
    return (this.parts = { version, access, grants });
  }
}
