import { Room, type Client } from "@colyseus/core";
import type { Match } from "doover";
import type { ChatLine } from "../../shared/demo/arena.js";
import { addBots } from "./bots.js";
import { addFighter, removeFighter } from "./fighters.js";
import type { Game, Pilot } from "./game.js";
import { browserOf, readBots, readChat, readInput, readProfile, type Profile } from "./messages.js";
import { stepRules } from "./rules.js";
import { ArenaState } from "./schema.js";

const TICK_RATE = 30;
/** Long enough to reload the page. */
const SEAT_HELD_SECONDS = 10;

/** The game as an ordinary Colyseus room. A subclass says where time and chance come from. */
export abstract class ArenaRoom extends Room<{ state: ArenaState }> implements Game {
  override state = new ArenaState();
  override maxClients = 8;
  override patchRate = 1000 / TICK_RATE;
  pilots = new Map<string, Pilot>();
  nextId = 0;
  declare match: Match;

  abstract createMatch(): Match;
  abstract now(): number;
  abstract random(): number;
  abstract mark(label: string): void;
  abstract event(name: string, data: object): void;

  override onCreate(options: unknown): void {
    this.state.now = this.now();
    this.match = this.createMatch();
    addBots(this, readBots(options));
    this.match.start();
    this.onMessage("input", (client, message) => {
      const pilot = this.pilots.get(client.userData?.playerId);
      if (pilot) Object.assign(pilot.input, readInput(message));
    });
    // Chat is not state: what was said stays said, whatever is rewound.
    this.onMessage("chat", (client, message) => {
      const line: ChatLine = { name: client.auth?.name ?? "", text: readChat(message) };
      if (line.text) this.broadcast("chat", line);
    });
    // Nor are names: a scrub can go back to before the host's fighter existed.
    this.onMessage("names", () => {
      this.broadcast(
        "names",
        this.clients.map(({ auth }) => [auth?.playerId, auth?.name]),
      );
    });
    this.setFixedTimestep(({ dt }) => this.step(dt), TICK_RATE);
  }

  step(dt: number): void {
    this.state.now = this.now();
    stepRules(this, dt);
  }

  override onAuth(client: Client, options: unknown): Profile {
    const profile = readProfile(options, client.sessionId);
    // A duplicated tab brings its original's id, and is still a second player.
    const taken = this.clients.some((other) => other.auth?.playerId === profile.playerId);
    return taken
      ? { ...profile, playerId: `${browserOf(profile.playerId)}-${client.sessionId}` }
      : profile;
  }

  override onJoin(client: Client, options: unknown): void {
    // `auth` stays off tapes, so a replay has only the options, and the seat is kept in `userData`.
    const { playerId, name } = readProfile(client.auth ?? options, client.sessionId);
    client.userData = { playerId };
    if (!this.pilots.has(playerId)) addFighter(this, playerId, name, false);
  }

  /** A page that is reloaded joins again with the same id, and finds its match and its fighter. */
  override onDrop(client: Client): void {
    const playerId = client.userData?.playerId;
    if (playerId === client.sessionId) return;
    Object.assign(this.pilots.get(playerId)?.input ?? {}, readInput({}));
    void this.allowReconnection(client, SEAT_HELD_SECONDS).catch(() => undefined);
  }

  override onLeave(client: Client): void {
    const playerId = client.userData?.playerId;
    const isBack = this.clients.some(
      (other) => other !== client && other.userData?.playerId === playerId,
    );
    if (!isBack) removeFighter(this, playerId);
  }
}
