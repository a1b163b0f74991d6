import { schema, t } from "@colyseus/schema";
import type { Phase, PickupKind } from "../../shared/demo/arena.js";

export const Fighter = schema(
  {
    name: t.string(),
    hue: t.uint16(),
    x: t.float32().default(0),
    y: t.float32().default(0),
    aim: t.float32().default(0),
    health: t.uint8().default(0),
    lives: t.uint8().default(0),
    score: t.uint16().default(0),
    power: t.string<PickupKind | "">().default(""),
    hitAt: t.float64().default(0),
    safeUntil: t.float64().default(0),
  },
  "Fighter",
);
export type Fighter = InstanceType<typeof Fighter>;

export const Shot = schema(
  { owner: t.string(), x: t.float32(), y: t.float32(), angle: t.float32(), hue: t.uint16() },
  "Shot",
);
export type Shot = InstanceType<typeof Shot>;

export const Block = schema(
  { x: t.uint16(), y: t.uint16(), health: t.uint8(), steel: t.boolean() },
  "Block",
);

export const Pickup = schema(
  { x: t.uint16(), y: t.uint16(), kind: t.string<PickupKind>(), readyAt: t.float64() },
  "Pickup",
);

/** An explosion. It is state, not a message, so that it runs backwards in a scrub too. */
export const Burst = schema(
  { x: t.float32(), y: t.float32(), hue: t.uint16(), size: t.uint8(), at: t.float64() },
  "Burst",
);

export const ArenaState = schema(
  {
    now: t.float64().default(0),
    phase: t.string<Phase>().default("countdown"),
    phaseEndsAt: t.float64().default(0),
    round: t.uint8().default(0),
    news: t.string().default(""),
    newsAt: t.float64().default(0),
    fighters: t.map(Fighter),
    shots: t.map(Shot),
    blocks: t.map(Block),
    pickups: t.array(Pickup),
    bursts: t.map(Burst),
  },
  "ArenaState",
);
export type ArenaState = InstanceType<typeof ArenaState>;
