import { PlayerGrants } from "../playback/view-grants.js";
import { walk } from "../playback/walk.js";
import type { TapeFile } from "../tape/file.js";

/** A game's client reads its session id once, on joining, which may be before this player joined. */
export async function firstSessionOf(
  file: TapeFile,
  identity: string,
): Promise<string | undefined> {
  const named = file.contents.facts.find(
    (fact) => fact.kind === "player" && fact.identity === identity,
  );
  if (named?.kind === "player" && typeof named.sessionId === "string") return named.sessionId;
  const player = new PlayerGrants(identity);
  for await (const { world } of walk(file, {})) {
    player.update(world);
    if (player.sessionId !== undefined) break;
  }
  return player.sessionId;
}
