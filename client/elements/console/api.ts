import type {
  CommandAnswer,
  CommandRequest,
  LiveMatch,
  Refusal,
  TapeDetails,
} from "../../../shared/admin.js";
import { DoOverError } from "../../../shared/errors.js";
import type { TapeSummary } from "../../../shared/protocol.js";

type Query = Record<string, string | number | boolean | null | undefined>;

/** Longer than the routes wait for a room. */
const ANSWER_MS = 45_000;

const part = encodeURIComponent;

/** The requests of `adminRoutes`. Each failure is a `DoOverError` whose message a referee can act on. */
export class Api {
  constructor(private readonly host: HTMLElement & { headers?: Record<string, string> }) {}

  /** With `roomId`, only that match, with its audit log. */
  async matches(roomId?: string): Promise<LiveMatch[]> {
    return this.list(await this.json("GET", "rooms", { roomId }));
  }

  command(roomId: string, request: CommandRequest): Promise<CommandAnswer> {
    return this.json("POST", `rooms/${part(roomId)}`, {}, request);
  }

  async tapes(query: Query): Promise<TapeSummary[]> {
    return this.list(await this.json("GET", "tapes", query));
  }

  tape(id: string): Promise<TapeDetails> {
    return this.json("GET", `tapes/${part(id)}`);
  }

  keep(id: string, kept: boolean): Promise<unknown> {
    return this.json(kept ? "PUT" : "DELETE", `tapes/${part(id)}/keep`);
  }

  async look(kind: "rooms" | "tapes", id: string, query: Query): Promise<ArrayBuffer> {
    return (await this.send("GET", `${kind}/${part(id)}/look`, query)).arrayBuffer();
  }

  private list<Item>(answer: unknown): Item[] {
    if (Array.isArray(answer)) return answer as Item[];
    throw this.wrongAddress();
  }

  private async json<Answer>(...request: Parameters<Api["send"]>): Promise<Answer> {
    const response = await this.send(...request);
    return response.json().catch(() => Promise.reject(this.wrongAddress()));
  }

  private async send(
    method: string,
    path: string,
    query: Query = {},
    body?: object,
  ): Promise<Response> {
    const base = this.host.getAttribute("url");
    if (base === null)
      throw new DoOverError("bad_option", "Set the console's url to where adminRoutes is mounted.");
    const url = new URL(base, document.baseURI);
    url.pathname = `${url.pathname.replace(/(\/rooms)?\/*$/, "")}/${path}`;
    for (const [name, value] of Object.entries(query))
      if ((value ?? "") !== "") url.searchParams.set(name, String(value));
    const response = await fetch(url, {
      method,
      headers: { ...this.host.headers, ...(body && { "content-type": "application/json" }) },
      body: body && JSON.stringify(body),
      signal: AbortSignal.timeout(ANSWER_MS),
    }).catch((cause: unknown) => {
      throw new DoOverError("disconnected", `Cannot reach ${url.origin}.`, { cause });
    });
    if (response.ok) return response;
    const { error } = Object(await response.json().catch(() => undefined)) as Partial<Refusal>;
    throw typeof error?.message === "string"
      ? new DoOverError(error.code, error.message)
      : this.wrongAddress(response.status);
  }

  private wrongAddress(status?: number): DoOverError {
    const how = status ? `with status ${status}, and not` : "but not";
    const message = `${this.host.getAttribute("url")} answered ${how} as adminRoutes does.`;
    return new DoOverError("unsupported", message);
  }
}

/** Runs `work` now, and again a while after each time that it has finished, until `signal` is aborted. */
export async function poll(
  signal: AbortSignal,
  restMs: number,
  work: () => Promise<void>,
): Promise<void> {
  while (!signal.aborted) {
    await work().catch(reportError);
    await new Promise((resolve) => setTimeout(resolve, restMs));
  }
}
