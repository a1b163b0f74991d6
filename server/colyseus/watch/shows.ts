import { DoOverError, asDoOverError } from "../../../shared/errors.js";
import type { ErrorMessage, TapeSummary } from "../../../shared/protocol.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { summaryOf } from "../../../shared/tape/info.js";
import { unpack } from "../../../shared/tape/pack.js";
import type { TapeWire } from "../../../shared/tape/wire.js";
import { Classes, classesOf } from "../../../shared/watch/classes.js";
import { WatchedTape, checkWatchable, type EdgeSource } from "../../../shared/watch/edge.js";
import type { Dialect } from "../../../shared/watch/frames.js";
import { handshakeOf } from "../../../shared/watch/handshake.js";
import { Screening } from "../../../shared/watch/screening.js";
import type { TapeStore } from "../../stores/store.js";
import { LiveSource, askHead, isListed } from "./live-source.js";

/** Colyseus's own patch rate. */
const FRAME_MS = 50;
const STATUS_MS = 250;
/** Allows for the countdown between a `resume` and play. */
const COUNTDOWN_MS = 5000;
/** Commands after which play may go on. A policy's has its reason after the name. */
const UNPAUSING = /^(resume|commit|cancel)\b/;
/** A tape that was cut off is known to be over once it has not grown for this long. */
const CUT_OFF_MS = 60_000;
/** Refusals that a spectator caused, whose words name no path, bucket or secret. */
const THEIR_OWN =
  /^(unknown_command|bad_argument|too_long|unauthorized|wrong_state|no_marker|rate_limited|unsupported|no_room)$/;

export type Target = { tape: string } | { roomId: string };

export interface ShowsOptions {
  store: TapeStore;
  delaySeconds: number;
  dialect: Dialect;
  onError(error: unknown): void;
}

export interface Showing {
  screening: Screening;
  handshake: Uint8Array;
}

/** A tape or a live room, opened. */
export interface Show {
  summary(): TapeSummary | undefined;
  /** It is only made for someone who has been let in. */
  showing(): Promise<Showing>;
}

/** About when a tape's last tick was played, by the recording machine's clock. It errs on the late side. */
async function endedAt(file: TapeFile): Promise<number> {
  const { header, facts } = file.contents;
  const end = facts.findLast((fact) => fact.kind === "end");
  if (end?.take === file.lastTake) return end.at;
  const timeline = file.timeline();
  const fromMs = await file.timeAt(timeline.clamp(header.continues?.tick ?? 0));
  const { toMs } = timeline.last;
  const commands = facts.filter((fact) => fact.kind === "audit").filter(({ refused }) => !refused);
  const resumed = commands.findLast(({ command }) => UNPAUSING.test(command));
  const sinceMs = resumed ? toMs - (await file.timeAt(timeline.clamp(resumed.toTick))) : 0;
  return Math.max(
    header.createdAt + toMs - fromMs,
    resumed ? resumed.at + COUNTDOWN_MS + sinceMs : 0,
    commands.at(-1)?.at ?? 0,
  );
}

/** What is being watched in this process. Each is opened once, and closed when its last spectator has gone. */
export class Shows {
  private readonly open = new Map<string, { show: Promise<Show>; users: number }>();

  constructor(private readonly options: ShowsOptions) {}

  acquire(target: Target): { show: Promise<Show>; release(): void } {
    const key = JSON.stringify(target);
    const entry = this.open.get(key) ?? {
      show: "tape" in target ? this.openTape(target.tape) : this.openRoom(target.roomId),
      users: 0,
    };
    this.open.set(key, entry);
    entry.users++;
    return { show: entry.show, release: () => void (--entry.users === 0 && this.open.delete(key)) };
  }

  /** What a spectator is told of a failure. The rest is reported. */
  readonly explain = (error: unknown): ErrorMessage => {
    const { code, message } = asDoOverError(error, "internal", "Watching failed");
    if (THEIR_OWN.test(code)) return { code, message };
    if (code === "no_tape") return { code, message: "There is no such tape." };
    this.options.onError(error);
    return { code, message: "This match cannot be shown now." };
  };

  private async openTape(id: string): Promise<Show> {
    const file = await TapeFile.open(await this.options.store.open(id));
    return this.show(
      () => ({ ...summaryOf(file), id }),
      async () => {
        checkWatchable(file.contents.header);
        return [await this.sourceOf(id, file), await classesOf(file)];
      },
    );
  }

  /** A tape's id is no way round the delay, while its match goes on or has only just ended. */
  private async sourceOf(id: string, file: TapeFile): Promise<EdgeSource> {
    const { header, complete } = file.contents;
    const delayMs = this.options.delaySeconds * 1000;
    const ageMs = Math.max(0, Date.now() - (await endedAt(file)));
    const roomId = (await isListed(header.roomId)) ? header.roomId : undefined;
    const isOver = complete || (roomId === undefined && ageMs > CUT_OFF_MS);
    if (isOver && ageMs >= delayMs) {
      const edge = new WatchedTape(file).end();
      return { isLive: false, edge: () => edge };
    }
    const source = new LiveSource({ ...this.options, roomId });
    source.pin(
      id,
      file,
      performance.now() - (isOver ? ageMs : 0),
      complete && roomId === undefined,
    );
    return source;
  }

  private async openRoom(roomId: string): Promise<Show> {
    const answer =
      (await isListed(roomId)) &&
      (await askHead(roomId, { withWire: true }).catch(() => undefined));
    if (!answer) throw new DoOverError("no_room", "There is no such match.");
    const source = new LiveSource({ ...this.options, roomId });
    await source.poll();
    return this.show(
      () => source.file && summaryOf(source.file),
      async () => [
        source,
        answer.wire
          ? new Classes(unpack(Buffer.from(answer.wire, "base64")) as TapeWire)
          : undefined,
      ],
    );
  }

  private show(
    summary: Show["summary"],
    prepare: () => Promise<[EdgeSource, Classes | undefined]>,
  ): Show {
    const { dialect, delaySeconds } = this.options;
    const pace = { frameMs: FRAME_MS, statusMs: STATUS_MS, everyTick: false };
    let made: Promise<Showing> | undefined;
    const make = async (): Promise<Showing> => {
      const [source, classes] = await prepare();
      const screening = new Screening({
        source,
        classes,
        dialect,
        delaySeconds,
        explain: this.explain,
        ...pace,
      });
      return { screening, handshake: handshakeOf(classes, dialect.isNewest) };
    };
    return { summary, showing: () => (made ??= make()) };
  }
}
