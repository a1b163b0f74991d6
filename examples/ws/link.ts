/** Gives a WebSocket the `send` and `onMessage` that `connect` needs. */
export function link(socket: WebSocket): {
  send(type: string, payload?: unknown): void;
  onMessage(type: string, listener: (payload: never) => void): void;
} {
  return {
    send: (type, payload) => socket.send(JSON.stringify([type, payload])),
    onMessage(wanted, listener) {
      socket.addEventListener("message", ({ data }) => {
        const [type, payload] = JSON.parse(String(data)) as [string, never];
        if (type === wanted) listener(payload);
      });
    },
  };
}
