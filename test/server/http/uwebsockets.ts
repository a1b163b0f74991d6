import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { register } from "node:module";
import type { AddressInfo } from "node:net";
import { onTestFinished } from "vitest";

/** The two majors of uwebsockets-express, for Express 4 and 5. */
export const VERSIONS = ["uwebsockets-express1", "uwebsockets-express"];

const hook = `export const resolve = (name, context, next) =>
  next(name === "uWebSockets.js" ? "data:text/javascript,export default {}" : name, context);`;
register(`data:text/javascript,${encodeURIComponent(hook)}`);

/** As in uWebSockets.js: headers go out as they are written, and nothing may follow an abort. */
class NativeResponse {
  #request: IncomingMessage;
  #response: ServerResponse;

  constructor(request: IncomingMessage, response: ServerResponse) {
    this.#request = request;
    this.#response = response;
  }
  get #open() {
    if (this.#response.destroyed) throw new Error("Invalid access of an aborted response.");
    return this.#response;
  }
  cork(write) {
    write();
  }
  writeStatus(status) {
    this.#open.statusCode = parseInt(status);
  }
  writeHeader(name, value) {
    if (/^content-length$/i.test(name)) throw new Error("uWebSockets.js writes its own length.");
    this.#open.appendHeader(name, value);
  }
  write(chunk) {
    this.#open.write(chunk);
  }
  end(body) {
    this.#open.end(body);
  }
  onData(take) {
    this.#request.on("data", (chunk) => take(new Uint8Array(chunk).buffer, false));
    this.#request.on("end", () => take(new ArrayBuffer(0), true));
  }
  onAborted(listener) {
    this.#response.on("close", () => this.#response.writableFinished || listener());
  }
  getRemoteAddressAsText() {
    return Buffer.from("127.0.0.1");
  }
}

/** The real uwebsockets-express. uWebSockets.js is not on npm, so Node's http stands in under it. */
export async function serveOnUWebSockets(version: string) {
  const { default: expressify } = await import(version);
  let handle;
  const app = expressify({ any: (_path, handler) => (handle = handler) });
  const server = createServer((request, response) => {
    const [path, query = ""] = request.url!.split("?");
    handle(new NativeResponse(request, response), {
      forEach: (visit) => Object.entries(request.headers).forEach((entry) => visit(...entry)),
      getUrl: () => path,
      getQuery: () => query,
      getMethod: () => request.method!.toLowerCase(),
    });
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, "listening");
  app.use((_request, response, next) => {
    response.setHeader("Access-Control-Allow-Origin", "*");
    next();
  });
  return { app, origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}` };
}
