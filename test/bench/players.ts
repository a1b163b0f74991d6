import { Client } from "@colyseus/sdk";
import { seeded } from "./measure.js";

const INPUT_MS = 100;
const sdk = new Client(process.argv[2]);
const random = seeded(3);

process.on("disconnect", () => process.exit(0));
process.on("message", async ({ roomIds, sendsInput }: any) => {
  for (const roomId of roomIds) {
    const room = await sdk.joinById(roomId);
    room.reconnection.enabled = false;
    room.onMessage("*", () => undefined);
    if (!sendsInput) continue;
    const axis = () => Math.floor(random() * 3) - 1;
    const send = () => room.send("input", { x: axis(), y: axis(), aim: random() * 6, fire: true });
    const timer = setInterval(send, INPUT_MS);
    room.onLeave(() => clearInterval(timer));
  }
  process.send!("joined");
});
