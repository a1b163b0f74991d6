import type { NodeType } from "./node.js";

/** The fields by which games tell the items of a list apart. */
export const ID_FIELDS = ["id", "sessionId", "uid"];

/** The first of those that `read` gives text or a number for. */
export function idFrom(read: (field: string) => unknown): string | undefined {
  for (const field of ID_FIELDS) {
    const id = read(field);
    if ((typeof id === "string" && id !== "") || Number.isFinite(id)) return String(id);
  }
  return undefined;
}

/** Plain data is often replaced by a changed copy, so a new node need not be a new thing. */
export const isPlainData = ({ kind, name }: NodeType): boolean =>
  kind === "object" ? name === "Object" || name === "" : !kind.startsWith("schema");
