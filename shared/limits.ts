const MiB = 1024 * 1024;

/** Every size read from a file or a client is checked against these before memory is taken. */
export const limits = {
  /** Characters in a typed command. */
  commandLength: 512,
  /** Characters in a marker's label or a tape's name. */
  labelLength: 120,
  /** Markers on one live timeline. */
  markers: 2000,
  /** Commands waiting their turn in one room. */
  queuedCommands: 256,
  /** Commands other than seeks that one client may send in a second. */
  commandsPerSecond: 60,
  /** How many of those it may save up, so that a script need not wait between commands. */
  commandBurst: 600,
  /** Audit entries for seeks, queries and refusals on one tape. The rest are only counted. */
  auditRuns: 2000,
  /** `list` and `load` commands that one client may send at once. It earns one more each second. */
  tapeReadings: 10,
  /** Messages from one client that wait to be read. Older ones are dropped unanswered. */
  unreadCommands: 16_384,
  /** Objects in a world. */
  objects: 500_000,
  /** References between the root and any object. */
  depth: 250_000,
  /** Entries in one array, map, set or object. */
  entries: 5_000_000,
  /** One record of a tape, as stored and as inflated. */
  recordBytes: 256 * MiB,
  /** One record of notes, once inflated. */
  notesBytes: 16 * MiB,
  /** About the memory for one answer from a tape: the records that lead to a tick, or a list of events. */
  readingBytes: 640 * MiB,
  /** Inflated bytes in one compressed block. */
  blockBytes: 64 * 1024,
  segmentTicks: 4096,
  /** Changes of numbers in one segment. */
  segmentValues: 32_000_000,
  /** One event, message or input, and a tape's metadata, once encoded. */
  payloadBytes: 1 * MiB,
  /** Decoded segments kept for scrubbing. */
  cacheBytes: 48 * MiB,
  /** Tape bytes waiting for a slow or failing store. */
  backlogBytes: 64 * MiB,
  /** How long a restore waits for a slice's `prepare`. */
  prepareMs: 15_000,
  /** Frames in one ghost, and in all that one extraction makes. */
  ghostFrames: 1_000_000,
  /** A ghost's file. */
  ghostBytes: 64 * MiB,
  /** Frames in the tape of an `InputRecorder`. */
  inputFrames: 20_000_000,
  minSpeed: 0.25,
  maxSpeed: 4,
} as const;
