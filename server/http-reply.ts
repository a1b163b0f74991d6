import type { ServerResponse } from "node:http";

/** Not `writeHead`, which under uwebsockets-express drops every header set before, such as CORS's. */
export function setHead(
  response: ServerResponse,
  status: number,
  headers: Record<string, string | number>,
): void {
  response.statusCode = status;
  for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
}

export function sendJson(response: ServerResponse, status: number, body: unknown): void {
  const text = JSON.stringify(body, (_, value: unknown) =>
    typeof value === "bigint" ? String(value) : value,
  );
  setHead(response, status, {
    "Content-Type": "application/json; charset=utf-8",
    "Content-Length": Buffer.byteLength(text),
  });
  response.end(text);
}
