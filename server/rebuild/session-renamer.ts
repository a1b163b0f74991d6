/** An id this long is not found inside another text by chance. */
const UNMISTAKABLE_LENGTH = 8;

const escape = (id: string): string => id.replace(/[^\w]/g, "\\$&");

/** Replaces session ids in a text: the whole of it, or a part, as in `${sessionId}-3`. Other values pass. */
export function sessionRenamer(renames: ReadonlyMap<string, string>): (value: unknown) => unknown {
  if (renames.size === 0) return (value) => value;
  const patterns = [...renames.keys()].map((id) =>
    id.length >= UNMISTAKABLE_LENGTH ? escape(id) : `^${escape(id)}$`,
  );
  const pattern = new RegExp(patterns.join("|"), "g");
  return (value) =>
    typeof value === "string" ? value.replace(pattern, (id) => renames.get(id) as string) : value;
}
