import { TICKET_OPTION, TICKET_REFUSED, type TicketMessage } from "../shared/protocol.js";

/** The `Client` of @colyseus/sdk or colyseus.js. */
export interface ClientLike<Room> {
  joinById(roomId: string, options?: never, rootSchema?: never): Promise<Room>;
  consumeSeatReservation(reservation: never, rootSchema?: never): Promise<unknown>;
}

export interface Search<Room> {
  client: ClientLike<Room>;
  rootSchema: unknown;
  /** Is told of each failure, after which it asks again. */
  onWait(): void;
  signal: AbortSignal;
}

/** Each wait is between one and two of these, so that the clients of a restarted server do not all come at once. */
const RETRY_MS = 300;

/** Joins a match in the room that it has moved to. Resolves with nothing if there is none, or it is called off. */
export async function follow<Room>(
  { roomName, ticket, reservation }: TicketMessage & { reservation?: object },
  { client, rootSchema, onWait, signal }: Search<Room>,
): Promise<Room | undefined> {
  for (let seat = reservation; !signal.aborted; seat = undefined) {
    try {
      return (await (seat
        ? client.consumeSeatReservation(seat as never, rootSchema as never)
        : client.joinById(
            roomName,
            { [TICKET_OPTION]: ticket } as never,
            rootSchema as never,
          ))) as Room;
    } catch (error) {
      if (Object(error).code === TICKET_REFUSED || signal.aborted) break;
      onWait();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS * (1 + Math.random())));
    }
  }
  return undefined;
}
