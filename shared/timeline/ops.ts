/** The operations of a segment. docs/tape-format.md gives their layout. */
export const OP = {
  end: 0,
  /** Later operations belong to a later tick. */
  tick: 1,
  create: 2,
  /** A create whose keys are those of the last create of its type. */
  createAlike: 3,
  set: 4,
  splice: 5,
  remove: 6,
  /** From format 2 on: a text, made from the one before it. */
  editText: 7,
  /** From format 2 on: all the cells of a typed node, made from those before. */
  editBytes: 8,
  /** From format 2 on: what follows refers to no earlier id, type or text of the stream. */
  restart: 9,
} as const;

/** A segment is two streams: times, operations and the table of columns; then the columns. */
export const SEGMENT_STREAMS = 2;
