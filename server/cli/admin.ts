import { InvalidArgumentError, type Command } from "commander";
import type { CommandRequest, LiveMatch } from "../../shared/admin.js";
import { parseCommand } from "../../shared/commands.js";
import { DoOverError, messageOf } from "../../shared/errors.js";
import type { Status, TapeSummary } from "../../shared/protocol.js";
import { formatTime } from "../../shared/time.js";
import { startConsole } from "./admin-console.js";
import {
  TOKEN,
  adminServer,
  notAdminRoutes,
  requestAdmin,
  type AdminServer,
} from "./admin-request.js";
import { portNumber } from "./arguments.js";
import type { Cli } from "./cli.js";
import { examples, formatDate, table } from "./text.js";

function baseUrl(text: string): URL {
  const whole = text.includes("://") ? text.trim() : `http://${text.trim()}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password) return url;
  throw new InvalidArgumentError("Give the address of adminRoutes, such as https://HOST/admin.");
}

async function ask(server: AdminServer, path: string, request?: CommandRequest): Promise<unknown> {
  const method = request ? "POST" : "GET";
  const response = await requestAdmin(server, path, method, request && JSON.stringify(request));
  const body: unknown = await response.json().catch(() => undefined);
  if (request ? Object(body).status?.state : Array.isArray(body)) return body;
  throw notAdminRoutes(server, path, response.status);
}

async function serveConsole(
  cli: Cli,
  server: AdminServer,
  port: number | undefined,
): Promise<void> {
  const page = await startConsole(server, { port });
  const stopped = cli.io.interrupted();
  cli.print(`The console is at ${page.url}`, "Ctrl+C stops it.");
  // It stays up, because a server that is down now may be back in a moment.
  await Promise.race([ask(server, "/rooms"), stopped]).catch((error: unknown) =>
    cli.warn(`doover: ${messageOf(error)}`),
  );
  await stopped;
  await page.close();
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
    const calls = status?.calls?.map(({ by, reason }) => `; ${by} calls${reason && `: ${reason}`}`);
    const standing = status ? describe(status) + (calls?.join("") ?? "") : "no answer";
    return [roomId, roomName, processId, clients, standing];
  });
  return table([["ROOM", "GAME", "PROCESS", "CLIENTS", "STATUS"], ...rows]);
}

function tapeLines(tapes: TapeSummary[]): string[] {
  const rows = tapes.map((tape) => {
    return [tape.id, formatDate(tape.createdAt), formatTime(tape.durationMs), tape.name ?? ""];
  });
  return rows.length > 0 ? table([["ID", "RECORDED", "LENGTH", "NAME"], ...rows]) : ["No tapes."];
}

interface AdminOptions {
  url: URL;
  json?: boolean;
  reason?: string;
  port?: number;
}

export function addAdmin(program: Command, cli: Cli): void {
  program
    .command("admin")
    .description(
      `list a server's live matches, command one, or serve the referee's console, with the token in ${TOKEN}`,
    )
    .argument("<room>", 'a room\'s id, "rooms" to list them, or "console"')
    .argument("[command...]", 'what a host would type (default: "status")')
    .requiredOption("--url <url>", "where adminRoutes is mounted", baseUrl)
    .option("--json", "print JSON")
    .option("--reason <text>", "why the command is given, for the audit log")
    .option(
      "--port <n>",
      "the console's port, or 0 for any free one (default: 2569 if it is free)",
      portNumber,
    )
    // A room's id may begin with a dash, as the argument of `step` may.
    .allowUnknownOption()
    .addHelpText(
      "after",
      examples(
        "doover admin --url http://localhost:2567/admin rooms",
        "doover admin --url http://localhost:2567/admin ROOM back 10",
        "doover admin --url http://localhost:2567/admin console",
      ),
    )
    .action(async (room: string, words: string[], options: AdminOptions) => {
      const { url, json, reason, port } = options;
      const stray = words.find((word) => /^--\p{L}/u.test(word));
      if (stray || (room === "rooms" && words.length > 0)) {
        const message = `Unexpected "${stray ?? words[0]}". Add --help to see how it is used.`;
        throw new DoOverError("bad_argument", message);
      }
      const server = adminServer(url, cli.io.env);
      if (room === "console" && words.length === 0) return serveConsole(cli, server, port);
      if (room === "rooms") {
        const matches = (await ask(server, "/rooms")) as LiveMatch[];
        return json ? cli.json(matches) : cli.print(...roomLines(matches));
      }
      const text = words.join(" ") || "status";
      try {
        parseCommand(text);
      } catch (error) {
        throw new DoOverError("bad_argument", messageOf(error));
      }
      const answer = await ask(server, `/rooms/${encodeURIComponent(room)}`, {
        command: text,
        reason,
      });
      const { status, tapes } = answer as { status: Status; tapes?: TapeSummary[] };
      if (json) return cli.json(tapes ?? status);
      cli.print(...(tapes ? tapeLines(tapes) : [describe(status)]));
    });
}
