import type { Place } from "./context.js";

/** Reads `#room=ID&tape=ID&take=1&tick=300`, of which any part may be missing. */
export function readAddress(url = location.href): Place {
  const fields = new URLSearchParams(new URL(url).hash.slice(1));
  const text = (name: string): string | undefined => fields.get(name)?.trim() || undefined;
  const whole = (name: string): number | undefined =>
    /^\d{1,15}$/.test(text(name) ?? "") ? Number(text(name)) : undefined;
  return { room: text("room"), tape: text("tape"), take: whole("take"), tick: whole("tick") };
}

export function addressOf(place: Place): string {
  const fields = Object.entries(place).filter(([, value]) => value !== undefined);
  const url = new URL(location.href);
  url.hash = String(new URLSearchParams(fields));
  return url.href;
}
