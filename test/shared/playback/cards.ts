import type { NodeType } from "../../../shared/world/node.js";
import { event, marker, record, typed } from "./tapes.js";

export const schema = (name: string, tags: Record<string, number>, streams?: string[]) => {
  const fields = Object.keys(tags);
  const type: NodeType = { kind: "schema", name, fields, tags: Object.values(tags), streams };
  return <T extends object>(value: T) => typed(type, value);
};
export const list = <T>(items: T[]) => typed({ kind: "schemaArray", name: "ArraySchema" }, items);
export const map = <T>(items: Record<string, T>) =>
  typed({ kind: "schemaMap", name: "MapSchema" }, new Map(Object.entries(items)));

export const roomRoot = (state: object, grants = new Map<object, string>()) => ({
  world: { state, deck: ["SECRET-deck"] },
  slices: { physics: "SECRET-slice" },
  room: {
    seats: new Map([
      ["s1", { identity: "ana", view: 1 as number | undefined }],
      ["s2", { identity: "bo", view: 11 as number | undefined }],
    ]),
    grants,
  },
});

const Card = schema("Card", { face: 0 });
const Player = schema("Player", { chips: 0, hand: -1 });
const Table = schema("Table", { turn: 0, players: 0, pile: 0 });

/** Ana and Bo each see their own hand. At tick 30 Bo plays a card, and then draws another. */
export function cardGame(ticks = 80, secret = "SECRET", id = "cards"): Promise<Uint8Array> {
  const seat = (face: string) =>
    Player({ chips: 10, hand: list([Card({ face }), Card({ face: `${face}-2` })]), tell: secret });
  const [ana, bo] = [seat("ANA-ace"), seat(`${secret}-bo`)];
  bo.hand[1].face = "played-queen";
  const state = Table({ turn: 0, players: map({ ana, bo }), pile: list<object>([]) });
  const root = roomRoot(state);
  const grant = () => {
    root.room.grants.clear();
    for (const seen of [ana, ana.hand, ...ana.hand]) root.room.grants.set(seen, "1:1:0 11:0:0");
    for (const seen of [bo, bo.hand, ...bo.hand]) root.room.grants.set(seen, "11:1:0");
  };
  grant();
  const step = (tick: number) => {
    state.turn = tick;
    bo.hand[0].face = `${secret}-bo-${tick % secret.length}`;
    if (tick === 30) state.pile.push(bo.hand.pop()!);
    if (tick === 31) bo.hand.push(Card({ face: `${secret}-drawn` }));
    grant();
  };
  return record({
    ticks,
    root,
    step,
    header: {
      id,
      kind: "room",
      roomName: "cards",
      roomId: "SECRET-room",
      metadata: { note: "SECRET-metadata" },
      setup: { password: "SECRET-setup" },
    },
    notes: [event("deal", 5, secret), { kind: "input", name: "message", tick: 6, data: secret }],
    facts: [
      marker("queen", 30),
      { kind: "player", identity: "ana" },
      { kind: "player", identity: "bo" },
      { kind: "error", name: "Error", message: secret, take: 1, tick: 7, timeMs: 350 },
      { kind: "audit", at: 1, by: secret, command: "pause", fromTick: 1, toTick: 1 },
    ],
  });
}
