// Runs in the page: a bar on a scripted room. The test says what the server does, and when.
import { connect } from "../../client/index.js";
import "../../client/elements/bar.js";
import { MESSAGE } from "../../shared/protocol.js";

const handlers = new Map<string, (payload: unknown) => void>();
const waiting: number[] = [];
const sent: string[] = [];
const remote = connect({
  send(type, payload: any) {
    if (type !== MESSAGE.command) return;
    sent.push(payload.text);
    waiting.push(payload.id);
  },
  onMessage: (type, callback) => handlers.set(type, callback),
  onDrop: (callback) => handlers.set("drop", callback),
});

Object.assign(window, {
  remote,
  sent,
  emit: (type: string, payload: unknown) => handlers.get(type)!(payload),
  reply(body: any) {
    const status = { ...remote.status, ...body.status };
    const id = waiting.shift();
    handlers.get(MESSAGE.reply)!(body.error ? { id, ...body } : { id, ...body, status });
  },
});
document.querySelector("doover-bar")!.remote ??= remote;
