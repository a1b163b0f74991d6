import type { ViewerModel, OpenOptions } from "./model.js";

/** Reads `#tape=ID&take=1&tick=300`. A `marker` may stand in for the tick. */
export function readAddress(): OpenOptions {
  const fields = new URLSearchParams(location.hash.slice(1));
  const whole = (name: string): number | undefined => {
    const text = fields.get(name)?.trim() ?? "";
    return /^\d{1,15}$/.test(text) ? Number(text) : undefined;
  };
  const at = whole("tick") ?? fields.get("marker") ?? undefined;
  return { id: fields.get("tape") ?? undefined, take: whole("take"), at };
}

/** Puts the shown moment in the address, without adding to the history. */
export function writeAddress({ id, take, player }: ViewerModel, linkable: boolean): void {
  const fields = new URLSearchParams();
  if (id !== undefined) fields.set("tape", id);
  if (take?.discarded) fields.set("take", String(take.take));
  fields.set("tick", String(player.tick));
  const url = new URL(location.href);
  url.hash = linkable ? String(fields) : "";
  if (url.href !== location.href) history.replaceState(history.state, "", url);
}
