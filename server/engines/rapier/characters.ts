import { isFreed, type Handle } from "./handles.js";

type Vector = Record<string, number>;

/** What is used of a `KinematicCharacterController`. */
export interface Character {
  raw: (Handle & { up(): Handle & Vector }) | undefined;
  rawCharacterCollision: Handle | undefined;
  setUp(up: Vector): void;
  autostepEnabled(): boolean;
  autostepMaxHeight(): number;
  autostepMinWidth(): number;
  autostepIncludesDynamicBodies(): boolean;
  enableAutostep(maxHeight: number, minWidth: number, withDynamicBodies: boolean): void;
  disableAutostep(): void;
  snapToGroundEnabled(): boolean;
  snapToGroundDistance(): number;
  enableSnapToGround(distance: number): void;
  disableSnapToGround(): void;
  computedGrounded(): boolean;
  computedMovement(target?: Vector): Vector;
  computeColliderMovement(...args: unknown[]): void;
}

export interface CharacterWorld {
  characterControllers: Set<Character>;
  createCharacterController(offset: number): Character;
}

/** What a controller keeps in WASM memory. No snapshot has it. */
export interface CharacterState {
  settings: Record<string, unknown>;
  up: Vector;
  autostep: [maxHeight: number, minWidth: number, withDynamicBodies: boolean] | [];
  snapDistance: number | null;
  grounded: boolean;
  movement: Vector;
}

/** Each has a getter of this name and a setter. An older Rapier lacks some. */
const SETTINGS = Object.entries({
  offset: "setOffset",
  normalNudgeFactor: "setNormalNudgeFactor",
  slideEnabled: "setSlideEnabled",
  maxSlopeClimbAngle: "setMaxSlopeClimbAngle",
  minSlopeSlideAngle: "setMinSlopeSlideAngle",
});

const RESULTS = ["computedGrounded", "computedMovement", "computeColliderMovement"] as const;

/** A controller's own fields that stay out of the world, because `writeCharacter` makes them. */
export const CHARACTER_HANDLES = ["raw", "rawCharacterCollision"];

type Methods = Record<string, ((value?: unknown) => unknown) | undefined>;

export function readCharacter(character: Character, last?: CharacterState): CharacterState {
  const state = last ?? ({ settings: {}, up: {}, autostep: [], movement: {} } as never);
  for (const [name] of SETTINGS) state.settings[name] = (character as unknown as Methods)[name]?.();
  Object.assign(state.movement, character.computedMovement());
  const up = character.raw?.up();
  for (const axis in state.movement) state.up[axis] = up?.[axis] as number;
  up?.free();
  if (character.autostepEnabled()) {
    state.autostep[0] = character.autostepMaxHeight();
    state.autostep[1] = character.autostepMinWidth();
    state.autostep[2] = character.autostepIncludesDynamicBodies();
  } else state.autostep.length = 0;
  state.snapDistance = character.snapToGroundEnabled() ? character.snapToGroundDistance() : null;
  state.grounded = character.computedGrounded();
  return state;
}

export function writeCharacter(
  world: CharacterWorld,
  character: Character,
  state: CharacterState,
): void {
  if (isFreed(character.raw)) {
    const donor = world.createCharacterController(state.settings.offset as number);
    world.characterControllers.delete(donor);
    character.raw = donor.raw;
    character.rawCharacterCollision = donor.rawCharacterCollision;
  }
  const now = readCharacter(character);
  // Setting a length makes it absolute, and the default ones are relative to the character's size.
  for (const [name, setter] of SETTINGS) {
    if (now.settings[name] !== state.settings[name])
      (character as unknown as Methods)[setter]?.(state.settings[name]);
  }
  if (Object.keys(now.up).some((axis) => now.up[axis] !== state.up[axis]))
    character.setUp(state.up);
  if (String(now.autostep) !== String(state.autostep)) {
    if (state.autostep.length === 0) character.disableAutostep();
    else character.enableAutostep(...state.autostep);
  }
  if (now.snapDistance !== state.snapDistance) {
    if (state.snapDistance === null) character.disableSnapToGround();
    else character.enableSnapToGround(state.snapDistance);
  }
  answerUntilNextMove(character, state.grounded, { ...state.movement });
}

/** Games ask whether the last move ended on the ground, and Rapier has no setter for that. */
function answerUntilNextMove(character: Character, grounded: boolean, movement: Vector): void {
  const own = Object.getPrototypeOf(character) as Character;
  const answers: Pick<Character, (typeof RESULTS)[number]> = {
    computedGrounded: () => grounded,
    computedMovement: (target) =>
      Object.assign(own.computedMovement.call(character, target), movement),
    computeColliderMovement(...args) {
      for (const name of RESULTS) Reflect.deleteProperty(character, name);
      character.computeColliderMovement(...args);
    },
  };
  for (const name of RESULTS)
    Object.defineProperty(character, name, { value: answers[name], configurable: true });
}
