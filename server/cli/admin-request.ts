import { DoOverError, messageOf } from "../../shared/errors.js";
import type { ErrorMessage } from "../../shared/protocol.js";

export const TOKEN = "DOOVER_ADMIN_TOKEN";
/** Longer than the routes wait for a room, and shorter than the console's page waits for this. */
const ANSWER_MS = 40_000;

/** Where `adminRoutes` is mounted, and the token for it. */
export interface AdminServer {
  base: URL;
  token: string | undefined;
}

export function adminServer(base: URL, env: Record<string, string | undefined>): AdminServer {
  const token = env[TOKEN]?.trim();
  if (token && !/^[\x20-\x7e]+$/.test(token))
    throw new DoOverError("bad_argument", `${TOKEN} holds a character that no header can carry.`);
  return { base, token };
}

function urlOf({ base }: AdminServer, path: string): URL {
  const [pathname, ...search] = path.split("?");
  const url = new URL(base);
  url.pathname = base.pathname.replace(/(\/rooms)?\/*$/, "") + pathname;
  for (const [name, value] of new URLSearchParams(search.join("?")))
    url.searchParams.append(name, value);
  return url;
}

export function notAdminRoutes(server: AdminServer, path: string, status: number): DoOverError {
  const { origin, pathname } = urlOf(server, path);
  const message = `${origin}${pathname} is not adminRoutes: it answered ${status}. Check --url.`;
  return new DoOverError("unsupported", message);
}

/** Makes a request with the token. Anything but a success is thrown, as the server's own refusal if it gave one. */
export async function requestAdmin(
  server: AdminServer,
  path: string,
  method = "GET",
  body?: string,
): Promise<Response> {
  const { token } = server;
  const url = urlOf(server, path);
  const response = await fetch(url, {
    method,
    headers: {
      "content-type": "application/json",
      ...(token && { authorization: `Bearer ${token}` }),
    },
    body,
    // The token goes to the given address and nowhere else.
    redirect: "manual",
    signal: AbortSignal.timeout(ANSWER_MS),
  }).catch((cause: Error) => {
    const message = `Cannot reach ${url.origin}: ${messageOf(cause.cause ?? cause)}`;
    throw new DoOverError("disconnected", message, { cause });
  });
  if (response.ok) return response;
  const { error } = Object(await response.json().catch(() => undefined)) as {
    error?: ErrorMessage;
  };
  if (typeof error?.code !== "string") throw notAdminRoutes(server, path, response.status);
  const hint = error.code === "unauthorized" && !token ? ` ${TOKEN} is not set.` : "";
  throw new DoOverError(error.code, `${error.message}${hint}`);
}
