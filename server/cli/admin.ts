import { InvalidArgumentError, type Command } from "commander";
import type { LiveMatch } from "../../shared/admin.js";
import { parseCommand } from "../../shared/commands.js";
import { DoOverError, messageOf } from "../../shared/errors.js";
import type { ErrorMessage, Status, TapeSummary } from "../../shared/protocol.js";
import { formatTime } from "../../shared/time.js";
import type { Cli } from "./cli.js";
import { examples, formatDate, table } from "./text.js";

const TOKEN = "DOOVER_ADMIN_TOKEN";
const ANSWER_MS = 45_000;

function baseUrl(text: string): URL {
  const whole = text.includes("://") ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new InvalidArgumentError("Give the address of adminRoutes, such as https://HOST/admin.");
}

async function ask(cli: Cli, base: URL, path: string, command?: string): Promise<unknown> {
  const token = cli.io.env[TOKEN]?.trim();
  if (token && !/^[\x20-\x7e]+$/.test(token))
    throw new DoOverError("bad_argument", `${TOKEN} holds a character that no header can carry.`);
  const url = new URL(base);
  url.pathname = base.pathname.replace(/(\/rooms)?\/*$/, "") + path;
  const response = await fetch(url, {
    method: command === undefined ? "GET" : "POST",
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body: command === undefined ? undefined : JSON.stringify({ command }),
    // The token goes to the given address and nowhere else.
    redirect: "manual",
    signal: AbortSignal.timeout(ANSWER_MS),
  }).catch((cause: Error) => {
    const message = `Cannot reach ${url.origin}: ${messageOf(cause.cause ?? cause)}`;
    throw new DoOverError("disconnected", message, { cause });
  });
  const body = Object(await response.json().catch(() => undefined)) as {
    status?: Status;
    error?: ErrorMessage;
  };
  if (response.ok && (command === undefined ? Array.isArray(body) : body.status?.state))
    return body;
  if (typeof body.error?.code !== "string") {
    const message = `${url.origin}${url.pathname} is not adminRoutes: it answered ${response.status}. Check --url.`;
    throw new DoOverError("unsupported", message);
  }
  const hint = body.error.code === "unauthorized" && !token ? ` ${TOKEN} is not set.` : "";
  throw new DoOverError(body.error.code, `${body.error.message}${hint}`);
}

function describe({ state, timeMs, headTimeMs, tick, take, resumeInMs }: Status): string {
  if (state === "idle") return state;
  const position = `${formatTime(timeMs)} of ${formatTime(headTimeMs)}, tick ${tick}, take ${take}`;
  const countdown = resumeInMs === null ? "" : `, resuming in ${Math.ceil(resumeInMs / 1000)} s`;
  return `${state} at ${position}${countdown}`;
}

function roomLines(matches: LiveMatch[]): string[] {
  if (matches.length === 0) return ["No live matches."];
  const rows = matches.map(({ roomId, roomName, processId, clients, status }) => {
    return [roomId, roomName, processId, clients, status ? describe(status) : "no answer"];
  });
  return table([["ROOM", "GAME", "PROCESS", "CLIENTS", "STATUS"], ...rows]);
}

function tapeLines(tapes: TapeSummary[]): string[] {
  const rows = tapes.map((tape) => {
    return [tape.id, formatDate(tape.createdAt), formatTime(tape.durationMs), tape.name ?? ""];
  });
  return rows.length > 0 ? table([["ID", "RECORDED", "LENGTH", "NAME"], ...rows]) : ["No tapes."];
}

export function addAdmin(program: Command, cli: Cli): void {
  program
    .command("admin")
    .description(`list a server's live matches, or command one, with the token in ${TOKEN}`)
    .argument("<room>", 'a room\'s id, or "rooms" to list them')
    .argument("[command...]", 'what a host would type (default: "status")')
    .requiredOption("--url <url>", "where adminRoutes is mounted", baseUrl)
    .option("--json", "print JSON")
    // A room's id may begin with a dash, as the argument of `step` may.
    .allowUnknownOption()
    .addHelpText(
      "after",
      examples(
        "doover admin --url http://localhost:2567/admin rooms",
        "doover admin --url http://localhost:2567/admin ROOM back 10",
      ),
    )
    .action(async (room: string, words: string[], { url, json }: { url: URL; json?: boolean }) => {
      const stray = words.find((word) => /^--\p{L}/u.test(word));
      if (stray || (room === "rooms" && words.length > 0)) {
        const message = `Unexpected "${stray ?? words[0]}". Add --help to see how it is used.`;
        throw new DoOverError("bad_argument", message);
      }
      if (room === "rooms") {
        const matches = (await ask(cli, url, "/rooms")) as LiveMatch[];
        return json ? cli.json(matches) : cli.print(...roomLines(matches));
      }
      const text = words.join(" ") || "status";
      try {
        parseCommand(text);
      } catch (error) {
        throw new DoOverError("bad_argument", messageOf(error));
      }
      const answer = await ask(cli, url, `/rooms/${encodeURIComponent(room)}`, text);
      const { status, tapes } = answer as { status: Status; tapes?: TapeSummary[] };
      if (json) return cli.json(tapes ?? status);
      cli.print(...(tapes ? tapeLines(tapes) : [describe(status)]));
    });
}
