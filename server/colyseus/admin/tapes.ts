import type { TapeDetails } from "../../../shared/admin.js";
import { DoOverError } from "../../../shared/errors.js";
import type { Command, TapeSummary } from "../../../shared/protocol.js";
import { TapeFile } from "../../../shared/tape/file.js";
import { infoOf, markersOf } from "../../../shared/tape/info.js";
import { queryFromParams } from "../../../shared/tape/query.js";
import { lookAtTape } from "../../gateway/look.js";
import { findTape, keepTape, listTapes } from "../../stores/queries.js";
import type { TapeStore } from "../../stores/store.js";
import type { Admit } from "./admission.js";
import { wholeNumberIn, type Route } from "./requests.js";

const PAGE = { usual: 50, most: 500 };

/** Other messages of a store may name a path or a bucket. */
const PLAIN = ["bad_argument", "unsupported", "rate_limited", "no_tick"];
const UNREADABLE = ["damaged", "not_a_tape", "newer_format"];

/** A failure of `authorize` inside a listing, which must not pass for the store's. */
class AuthorizeFailed extends Error {}

function detailsOf(summary: TapeSummary, file: TapeFile): TapeDetails {
  const { takes, audit } = infoOf(file);
  const commits = file.contents.facts.filter((fact) => fact.kind === "take");
  return {
    ...summary,
    takes: takes.map(({ take, headTick, discarded }) => ({
      take,
      firstTick: file.timeline(take).parts[0].fromTick,
      headTick,
      discarded: discarded !== null,
      markers: markersOf(file, take),
    })),
    audit: audit.map((entry) => {
      const take = commits.findLast(({ at }) => at <= entry.at)?.take ?? takes[0].take;
      return { ...entry, take };
    }),
  };
}

/** The routes under `/tapes`: finding, opening and keeping the tapes of a store. */
export class TapeRequests {
  constructor(
    private readonly store: TapeStore,
    private readonly onError: (error: unknown) => void,
  ) {}

  async serve(method: string | undefined, route: Route, admit: Admit): Promise<unknown> {
    const { store } = this;
    const { id, part, query } = route;
    const isKeep = part === "keep" && (method === "PUT" || method === "DELETE");
    if (!isKeep && (method !== "GET" || part === "keep"))
      throw new DoOverError("unsupported", "Use GET, or PUT or DELETE on /tapes/ID/keep.");
    if (!id) return this.list(query, admit);

    const tape = await this.fromStore(() => findTape(store, id));
    if (!tape) throw new DoOverError("no_tape", "There is no such tape. It may have been deleted.");
    const command: Command = isKeep ? { name: "save", args: [] } : { name: "load", args: [id] };
    const request = isKeep ? "keep" : (part ?? "tape");
    const { secrets } = await admit({ roomId: tape.roomId ?? "", command, request, tape });
    const at = { tick: wholeNumberIn(query, "tick") ?? 0, take: wholeNumberIn(query, "take") };
    return this.fromStore(async () => {
      const kept = method === "PUT";
      if (isKeep) return keepTape(store, id, kept).then(() => ({ id, kept }));
      const file = await TapeFile.open(await store.open(id));
      return part === "look" ? lookAtTape(file, at, secrets) : detailsOf(tape, file);
    });
  }

  /** Only the tapes that the caller may open are listed. */
  private async list(params: URLSearchParams, admit: Admit): Promise<TapeSummary[]> {
    await admit({ roomId: "", command: { name: "list", args: [] }, request: "tapes" });
    const query = queryFromParams(params);
    const limit = Math.min(query.limit ?? PAGE.usual, PAGE.most);
    const show = (tape: TapeSummary): Promise<TapeSummary | undefined> => {
      const command: Command = { name: "load", args: [tape.id] };
      return admit({ roomId: tape.roomId ?? "", command, request: "tape", tape }).then(
        () => tape,
        (cause: unknown) => {
          if (cause instanceof DoOverError) return undefined;
          throw new AuthorizeFailed("authorize failed", { cause });
        },
      );
    };
    return this.fromStore(() => listTapes(this.store, { ...query, limit }, show));
  }

  private async fromStore<Result>(work: () => Promise<Result>): Promise<Result> {
    try {
      return await work();
    } catch (error) {
      if (error instanceof AuthorizeFailed) throw error.cause;
      const code = error instanceof DoOverError ? error.code : "store_failed";
      if (code === "no_tape") throw new DoOverError(code, "There is no such tape.");
      if (PLAIN.includes(code)) throw error;
      this.onError(error);
      throw UNREADABLE.includes(code)
        ? new DoOverError(code, "This tape cannot be read. The server's log says why.")
        : new DoOverError("store_failed", "The tape store has failed. The server's log says why.");
    }
  }
}
