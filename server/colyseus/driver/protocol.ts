/** The first byte of each kind of frame. Every supported Colyseus uses the same. */
export const FRAME = {
  join: 10,
  error: 11,
  data: 13,
  state: 14,
  patch: 15,
  bytes: 17,
  request: 21,
} as const;

/** The close code of a client that left on purpose, and of one whose connection was lost. */
export const CLOSE = { consented: 4000, lost: 1006 } as const;
