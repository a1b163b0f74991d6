export const ROLES = ["host", "referee", "player", "spectator"] as const;

/** The host is a player too. */
export type Role = (typeof ROLES)[number];

/** A quota of timed pauses. */
export interface PauseQuota {
  /** How many each side has in one match. Default 2. */
  count?: number;
  /** Each ends by itself after this long. Default 60. */
  seconds?: number;
}

/** How a do-over is voted on. */
export interface VoteRules {
  /** The share of players who must say yes, from 0.5 to 1. More than half always must. Default 0.5. */
  majority?: number;
  /** The vote fails after this long. Default 20. */
  seconds?: number;
  /** `propose` and `vote` need the permission of `authorize` too. Default false. */
  restricted?: boolean;
}

/** Rules on who may stop play, and for how long. None is ever rewound. `false` turns one off. */
export interface PolicyOptions<Client> {
  /** A client's role. By default all are players. Unless one is named host, the first player is. */
  role?: (client: Client) => Role | undefined;
  /** The side that a player's pauses and readiness count for. By default, each is their own. */
  team?: (client: Client) => string | number | undefined;
  /** Limits the pauses of players, and makes each end by itself. */
  pauseQuota?: PauseQuota | boolean;
  /** Lets players `propose` a do-over and `vote` on it. */
  vote?: VoteRules | boolean;
  /** Play goes on when every side has said `ready`. Only a referee or server code can `resume`. */
  resumeWhenReady?: boolean;
  /** Pauses when a player's connection is lost, until they are back or this long has passed. */
  pauseOnDropSeconds?: number | false;
  /** Any pause ends by itself after this long. */
  maxPauseSeconds?: number | false;
  /** No rewind, or series of rewinds, goes further than this behind the latest time played. */
  maxRewindSeconds?: number | false;
}

/** The policies once they are checked. One that is off is undefined. */
export interface PolicySettings {
  pauseQuota?: Required<PauseQuota>;
  vote?: Required<VoteRules>;
  pauseOnDropSeconds?: number;
  maxPauseSeconds?: number;
  maxRewindSeconds?: number;
}
