import type { Write } from "../graph/restore.js";
import { fieldsOf } from "./fields.js";
import { needsRelink, relink, resetDetached } from "./relink.js";
import { OPERATION, type Root, type SchemaVersion, type Tree } from "./version.js";
import { treeOf, versionOf } from "./versions.js";

/** Notes what a state holds now, and returns what has its next patch replace all of that. */
function prepareResend(root: Root): () => void {
  const top: Tree = root.changeTrees[0];
  const state = top.ref;
  const version = versionOf(state) as SchemaVersion;
  const fields = fieldsOf(state.constructor);
  const before = fields.map((field) => version.get(state, field));
  return () => {
    const resend = new Map(
      fields.map((field, i) => {
        const replaces =
          treeOf(before[i]) && version.replacesChildren ? OPERATION.deleteAndAdd : OPERATION.add;
        return [field.index, version.get(state, field) == null ? OPERATION.delete : replaces];
      }),
    );
    relink(version, root, state, { identify: () => new Map([[top, 0]]), resend });
  };
}

/**
 * For a `Recording` whose Schema state has an encoder of the game's own: relinks it, and has its next
 * patch send everything under the root anew.
 */
export function relinkOwnEncoders(writes: readonly Write[], write: () => void): void {
  const roots = new Set(
    writes.filter(needsRelink).map(({ binding }) => treeOf(binding.object)?.root),
  );
  const resends = [...roots].filter((root) => root !== undefined).map(prepareResend);
  try {
    write();
  } finally {
    for (const resend of resends) resend();
    if (roots.size > 0) resetDetached(writes);
  }
}
