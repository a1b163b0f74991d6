/** The Colyseus that this run is against. The system tests also run the room tests on older ones. */
export const colyseusVersion = process.env.DOOVER_TEST_COLYSEUS?.slice(0, 4) ?? "0.18";

/** What that version has, for leaving out the tests of what it lacks. */
export const has = {
  dropHooks: colyseusVersion >= "0.17",
  messageLimit: colyseusVersion >= "0.17",
  /** `setFixedTimestep`, `defineInput`, lag compensation, requests, plugins and Schema 5's fields. */
  newest: colyseusVersion >= "0.18",
};
