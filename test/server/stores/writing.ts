import { onTestFinished } from "vitest";
import { TapeWriter } from "../../../server/stores/writer.js";

/** A writer, with what it has reported. */
export function startWriter(store, id = "a") {
  const errors = [];
  const durable = [];
  const writer = new TapeWriter({
    store,
    id,
    onError: (error) => errors.push(error),
    onDurable: (tick) => durable.push(tick),
  });
  onTestFinished(() => writer.abandon());
  return { writer, errors, durable };
}

export async function bytesIn(store, id = "a") {
  const source = await store.open(id);
  return source.read(0, source.size);
}

export async function saveBytes(store, id, bytes) {
  const sink = await store.create(id);
  await sink.write(0, bytes);
  await sink.close();
}
