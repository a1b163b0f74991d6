/** A library that `doover/engines` has a helper for. */
export interface KnownLibrary {
  /** The helper's name, which is also its key in `Slices.libraries`. */
  helper: "rapier" | "matter" | "cannon" | "bitecs";
  name: string;
  /** What to add, straight after the library's world is made. */
  line: string;
}

interface Signs extends KnownLibrary {
  file: RegExp;
  isWorld(object: object): boolean;
}

/** Looks at keys alone, so that no getter of the game's runs. */
const has = (object: object, ...keys: PropertyKey[]): boolean =>
  keys.every((key) => Object.hasOwn(object, key));

export const symbolOf = (object: object, description: string): symbol | undefined =>
  Object.getOwnPropertySymbols(object).find((symbol) => symbol.description === description);

export const isRapierWorld = (object: object): boolean =>
  has(object, "islands", "narrowPhase", "colliders", "serializationPipeline");

export const isMatterEngine = (object: object): boolean =>
  has(object, "world", "pairs", "timing", "positionIterations");

export const isCannonWorld = (object: object): boolean =>
  has(object, "bodies", "narrowphase", "idToBodyMap", "contactMaterialTable");

export const isBitecsWorld = (object: object): boolean =>
  Boolean(symbolOf(object, "bitecs_internal") ?? symbolOf(object, "entitySparseSet"));

export const RAPIER_JS: Signs = {
  helper: "rapier",
  name: "Rapier",
  line: "rapier(doover, RAPIER, world)",
  file: /\/@dimforge\/rapier[23]d[\w-]*\//,
  isWorld: isRapierWorld,
};

export const MATTER: Signs = {
  helper: "matter",
  name: "Matter.js",
  line: "matter(doover, Matter, engine)",
  file: /\/matter-js\/(build|src)\//,
  isWorld: isMatterEngine,
};

export const CANNON_ES: Signs = {
  helper: "cannon",
  name: "cannon-es",
  line: "cannon(doover, CANNON, world)",
  file: /\/cannon-es\/dist\//,
  isWorld: isCannonWorld,
};

export const BITECS: Signs = {
  helper: "bitecs",
  name: "bitECS",
  line: "bitecs(doover, bitECS, world, components)",
  file: /\/bitecs\d*\/dist\//,
  isWorld: isBitecsWorld,
};

const LIBRARIES = [RAPIER_JS, MATTER, CANNON_ES, BITECS];

/** The library whose world this is, or whose component in the case of bitECS 0.3. */
export function libraryOfObject(object: object): KnownLibrary | undefined {
  if (symbolOf(object, "storeBase")) return BITECS;
  return LIBRARIES.find(({ isWorld }) => isWorld(object));
}

/** The library that a module's path or URL belongs to. */
export function libraryOfFile(pathOrUrl: string): KnownLibrary | undefined {
  const path = pathOrUrl.replaceAll("\\", "/");
  return LIBRARIES.find(({ file }) => file.test(path));
}

export const adviceFor = ({ helper, name, line }: KnownLibrary): string =>
  `${name} keeps state that is not rewound. Import \`${helper}\` from "doover/engines", and add \`${line}\` straight after the world is made.`;
