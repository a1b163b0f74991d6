import { Protocol } from "@colyseus/core";
import { Reflection } from "@colyseus/schema";

/** What someone who joined now, with this client's view, would be sent. */
export function freshState(room: any, client?: any) {
  const decoder = Reflection.decode(room._serializer.handshake());
  const bytes = room._serializer.getFullState(client);
  if (bytes[0] !== Protocol.ROOM_STATE) throw new Error("That is not a full state.");
  decoder.decode(bytes, { offset: 1 });
  return (decoder.state as any).toJSON();
}

/** Leaves out the empty collections of a view's fields, which Schema sends to joiners alone. */
export function tidy(state: unknown) {
  const isEmpty = (key: string, value: object) =>
    ["hidden", "hand"].includes(key) && Object.keys(value).length === 0;
  return JSON.parse(
    JSON.stringify(state, (key, value) => (isEmpty(key, value) ? undefined : value)),
  );
}
