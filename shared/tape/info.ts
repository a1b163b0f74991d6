import type { Marker, TapeSummary } from "../protocol.js";
import type { AuditEntry, Fact, TapeHeader } from "./facts.js";
import type { TapeFile } from "./file.js";

/** One line of play. Each commit discards the end of a take and begins the next. */
export interface Take {
  take: number;
  fromTick: number;
  fromTimeMs: number;
  /** How far it ran. */
  headTick: number;
  headTimeMs: number;
  /** For a discarded take: who ordered the rewind, and the tick that it went back to. */
  discarded: { by: string | null; toTick: number } | null;
  /** What the game's code threw while this take was being played. */
  errors: TapeInfo["errors"];
}

/** What a tape says about itself. Markers, length and errors are those of the surviving take. */
export interface TapeInfo extends TapeSummary {
  kind: TapeHeader["kind"];
  /** 0, except in a clip or where the start was lost. */
  firstTick: number;
  firstTimeMs: number;
  markers: Marker[];
  takes: Take[];
  /** The tape and tick that this one went on from, or was cut from. */
  parent: { id: string; tick: number } | null;
  /** For a match that was resumed: the earlier tape, all of which is on this one too, and the tick. */
  continues?: { id: string; tick: number };
  /** It holds only what a player may see. */
  public: boolean;
  /** Set if the whole world was recorded only this often. `restorePoint` finds those ticks. */
  restorePointMs?: number;
  audit: AuditEntry[];
  /** Exceptions that the game's code threw. */
  errors: { tick: number; name: string; message: string; stack?: string }[];
  /** Ranges of ticks that cannot be read, between ones that can. */
  lost: [fromTick: number, toTick: number][];
  /** Why an incomplete tape could not be read to its end. */
  damage: { offset: number; message: string } | null;
}

function factsOf<Kind extends Fact["kind"]>(
  file: TapeFile,
  kind: Kind,
): Extract<Fact, { kind: Kind }>[] {
  return file.contents.facts.filter((fact) => fact.kind === kind) as never;
}

/** The markers in the history of a take, in order of tick. */
export function markersOf(file: TapeFile, take = file.lastTake): Marker[] {
  const headTick = file.timeline(take).last.toTick;
  return factsOf(file, "marker")
    .filter((fact) => fact.tick <= Math.min(headTick, file.survivesUntil(fact.take, take)))
    .map(({ label, tick, timeMs }) => ({ label, tick, timeMs }))
    .sort((a, b) => a.tick - b.tick);
}

function errorOf({ tick, name, message, stack }: TapeInfo["errors"][0]): TapeInfo["errors"][0] {
  return { tick, name, message, stack };
}

function takesOf(file: TapeFile): Take[] {
  const errors = new Map(file.branches.map(({ take }): [number, Take["errors"]] => [take, []]));
  for (const fact of factsOf(file, "error")) errors.get(fact.take)?.push(errorOf(fact));
  const orderedBy = new Map(factsOf(file, "take").map((fact) => [fact.take, fact.by]));
  const ends = new Map(
    file.contents.entries
      .filter((entry) => entry.kind !== "notes")
      .map((entry) => [entry.take, entry]),
  );
  return file.branches.map(({ take, tick, timeMs }, i) => {
    const next = file.branches[i + 1];
    return {
      take,
      fromTick: tick,
      fromTimeMs: timeMs,
      headTick: ends.get(take)?.toTick ?? tick,
      headTimeMs: ends.get(take)?.toMs ?? timeMs,
      discarded: next ? { by: orderedBy.get(next.take) ?? null, toTick: next.tick } : null,
      errors: errors.get(take) ?? [],
    };
  });
}

/** The kinds of fact that `summaryOf` depends on. */
export const SUMMARIZED_FACTS: readonly string[] = ["take", "name", "player", "member", "metadata"];

/** Whether a value is a plain object. */
export const isTable = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" &&
  value !== null &&
  [Object.prototype, null].includes(Object.getPrototypeOf(value));

function metadataOf(file: TapeFile): unknown {
  const { metadata = null } = file.contents.header;
  const added = factsOf(file, "metadata").map((fact) => fact.data);
  if (added.length === 0) return metadata;
  return Object.fromEntries([metadata, ...added].filter(isTable).flatMap(Object.entries));
}

/** A spectator is someone who never had any other role. */
function peopleOf(file: TapeFile): Pick<TapeSummary, "players" | "spectators"> {
  const watched = new Map<string, boolean>();
  for (const { identity, role } of factsOf(file, "member")) {
    watched.set(identity, role === "spectator" && watched.get(identity) !== false);
  }
  const joined = [...new Set(factsOf(file, "player").map((fact) => fact.identity))];
  const spectators = joined.filter((identity) => watched.get(identity));
  const players = joined.filter((identity) => !watched.get(identity));
  return { players, ...(spectators.length > 0 && { spectators }) };
}

/** Players and spectators alike have a seat, a view and a copy of their own. */
export const everyoneIn = ({ players, spectators = [] }: TapeSummary): string[] => [
  ...players,
  ...spectators,
];

export function summaryOf(file: TapeFile): TapeSummary {
  const { header, complete } = file.contents;
  const { parts, last } = file.timeline();
  return {
    id: header.id,
    name: factsOf(file, "name").at(-1)?.name ?? null,
    createdAt: header.createdAt,
    headTick: last.toTick,
    durationMs: last.toMs - parts[0].fromMs,
    complete,
    bytes: file.source.size,
    roomId: header.roomId ?? null,
    roomName: header.roomName ?? null,
    ...peopleOf(file),
    metadata: metadataOf(file),
    ...(file.branches.length > 1 && { takeCount: file.branches.length }),
  };
}

export function infoOf(file: TapeFile): TapeInfo {
  const { header, damage } = file.contents;
  const timeline = file.timeline();
  const stretches = timeline.stretches();
  return {
    ...summaryOf(file),
    kind: header.kind,
    firstTick: timeline.parts[0].fromTick,
    firstTimeMs: timeline.parts[0].fromMs,
    markers: markersOf(file),
    takes: takesOf(file),
    parent: header.parent ?? null,
    ...(header.continues && {
      continues: { id: header.continues.id, tick: header.continues.tick },
    }),
    public: header.public === true,
    ...(header.restorePointMs && { restorePointMs: header.restorePointMs }),
    audit: factsOf(file, "audit").map(({ kind: _kind, ...entry }) => entry),
    errors: factsOf(file, "error")
      .filter((fact) => fact.tick <= file.survivesUntil(fact.take))
      .map(errorOf),
    lost: stretches.slice(1).map(([from], i) => [stretches[i][1] + 1, from - 1]),
    damage: damage ? { offset: damage.offset ?? 0, message: damage.message } : null,
  };
}
