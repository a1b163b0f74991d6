import { MemoryTapeStore, Recording, type RecordingOptions } from "doover";
import { openTape } from "doover/tape";
import { MESSAGE } from "../../../shared/protocol.js";

/** A bare Recording of a counter, ten seconds in, whose clients speak the wire protocol directly. */
export async function table(options: Partial<RecordingOptions<any>> = {}) {
  const world = { count: 0 };
  const store = new MemoryTapeStore();
  const recording = new Recording<any>({ world, store, resumeCountdownMs: 0, ...options });
  const errors: string[] = [];
  recording.on("error", ({ message }) => errors.push(message));
  const play = (seconds: number) => {
    for (let i = 0; i < seconds * 10 && !recording.frozen; i++) {
      world.count++;
      recording.capture(100);
    }
  };
  function join(id: string, extra = {}) {
    const waiting = new Map<number, (reply: any) => void>();
    let sent = 0;
    const send = (type: string, payload: any) => {
      client.heard.push([type, payload]);
      if (type === MESSAGE.status) client.told = payload;
      if (type === MESSAGE.reply) waiting.get(payload.id)!(payload);
    };
    const client = { id, send, told: undefined as any, heard: [] as [string, any][], ...extra };
    const connection = recording.connect(client);
    const ask = (text: string) =>
      new Promise<any>((resolve) => {
        waiting.set(++sent, resolve);
        connection.receive(MESSAGE.command, { id: sent, text });
      });
    /** Resolves with "ok", or the code of the refusal. */
    const run = (text: string): Promise<string> =>
      ask(text).then((reply) => reply.error?.code ?? "ok");
    return Object.assign(client, { ask, run, ...connection });
  }
  /** Ends the recording, and reads its audit log from the tape. */
  async function audit() {
    const { tapeId } = await recording.stop();
    await recording.save();
    return (await openTape(await store.open(tapeId!))).info.audit;
  }
  await recording.arm();
  play(10);
  return { world, store, recording, errors, play, join, audit, status: () => recording.status() };
}
