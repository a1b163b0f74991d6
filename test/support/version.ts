const set = process.env.DOOVER_TEST_COLYSEUS ?? "0.18";

/** The Colyseus that this run is against. The system tests also run the room tests on older ones. */
export const colyseusVersion = set.slice(0, 4);

/** What that version has, for leaving out the tests of what it lacks. */
export const has = {
  dropHooks: colyseusVersion >= "0.17",
  messageLimit: colyseusVersion >= "0.17",
  /** The first SDKs of 0.17 report every failed join as "unknown". */
  joinErrorMessages: set !== "0.17-oldest",
  /** `setFixedTimestep`, `defineInput`, lag compensation, requests, plugins and Schema 5's fields. */
  newest: colyseusVersion >= "0.18",
};
