import { libraryOfFile } from "../../engines/recognize.js";
import { ensure, keyOf, type Binding, type Code } from "./cells.js";
import type { Inspector, Scope } from "./inspector.js";
import type { Scripts } from "./scripts.js";

/** What never changes about one function. */
export interface FunctionInfo {
  /** Missing for the platform's functions and for bound ones. */
  code?: Code;
  /** It belongs to a library whose helper in `doover/engines` answers for its variables. */
  isEngine?: boolean;
  bindings: Binding[];
  /** What a bound function, or a wrapper of the platform's, was made around. */
  wraps: unknown[];
}

/** One copy of a scope, which any number of functions may share. */
interface KnownScope {
  code: Code;
  depth: number;
  bindings: Map<string, Binding>;
  /** The positions of the functions that share it. */
  members: Set<string>;
}

/** A function that hands out ids or bytes from `crypto`. `randomUUID` is left out, since it is recorded. */
const DRAWS_FROM_CRYPTO = /\b(randomFill(Sync)?|randomBytes|getRandomValues|nanoid\)?)\(/;
/** Looking into one takes a fraction of a millisecond, and a 3D engine has tens of thousands. */
export const MOST_LIBRARY_FUNCTIONS = 4000;

const NOTHING: FunctionInfo = { bindings: [], wraps: [] };
const ENGINE: FunctionInfo = { ...NOTHING, isEngine: true };
/** The platform's functions are the same in every check, so they are looked into once. */
const platform = new WeakMap<object, FunctionInfo>();

const textOf = (value: object): string => Function.prototype.toString.call(value);

/** Learns which variables each function uses, and reads them. */
export class Functions {
  /** How many times it has asked the inspector, which is what makes a reading slow. */
  calls = 0;
  libraryFunctions = 0;
  /** The pools of random bytes that id libraries keep. They are neither named nor ever written. */
  readonly secret = new WeakSet<Binding>();
  private readonly known = new WeakMap<object, FunctionInfo>();
  private readonly constants = new WeakMap<Binding, unknown>();
  private readonly words = new Map<string, Set<string>>();
  /** By script and names: those that were met lately. */
  private readonly scopes = new Map<string, KnownScope[]>();
  private copies = new Map<object, Scope[]>();

  constructor(
    private readonly inspector: Inspector,
    private readonly scripts: Scripts,
    private readonly onDrawsFromCrypto: (value: object) => void,
  ) {}

  /** Call it once the game has run: the values that it has read are out of date. */
  forgetValues(): void {
    this.copies = new Map();
  }

  /** Most variables are never assigned to, and the inspector need not be asked about those again. */
  read(binding: Binding): unknown {
    const { code, depth, name } = binding;
    const value = this.constants.get(binding) ?? this.scopesOf(code.value)[depth].object[name];
    if (!code.script.declarations.mayChange(name)) this.constants.set(binding, value);
    return value;
  }

  infoOf(value: object): FunctionInfo {
    return platform.get(value) ?? ensure(this.known, value, () => this.learn(value));
  }

  private scopesOf(value: object): Scope[] {
    return ensure(this.copies, value, () => (this.calls++, this.inspector.factsOf(value).scopes));
  }

  private learn(value: object): FunctionInfo {
    const { position, scopes, bound } = this.inspector.factsOf(value);
    if (!position) return { bindings: [], wraps: bound };
    const script = this.scripts.get(position.scriptId);
    if (libraryOfFile(script.file)) return ENGINE;
    const text = textOf(value);
    const key = keyOf(position);
    const words = ensure(this.words, key, () => new Set(text.match(/#?[\p{ID_Continue}$]+/gu)));
    const isClass = /^class\b/.test(text);
    const drawsFromCrypto = script.origin !== "game" && !isClass && DRAWS_FROM_CRYPTO.test(text);
    if (drawsFromCrypto && !script.file.startsWith("node:")) this.onDrawsFromCrypto(value);
    if (script.origin === "platform") {
      // The outermost scope is its module's, which holds nothing of the game's.
      const held = scopes.slice(0, -1).flatMap(({ object }) => Object.entries(object));
      const wraps = held.flatMap(([name, one]) =>
        typeof one === "function" && words.has(name) ? [one] : [],
      );
      if (!drawsFromCrypto) platform.set(value, { bindings: [], wraps });
      return { bindings: [], wraps };
    }
    if (script.origin === "library" && ++this.libraryFunctions > MOST_LIBRARY_FUNCTIONS)
      return NOTHING;
    this.calls++;
    this.copies.set(value, scopes);
    const code = { value, script, position, words };
    const bindings = this.bindingsOf(code, scopes);
    if (!drawsFromCrypto) return { code, bindings, wraps: [] };
    for (const binding of bindings) this.secret.add(binding);
    return { code, bindings: [], wraps: [] };
  }

  private bindingsOf(code: Code, scopes: Scope[]): Binding[] {
    const byName = new Map<string, Binding>();
    scopes.forEach((scope, depth) => {
      const names = Object.keys(scope.object).filter(
        (name) => code.words.has(name) && !byName.has(name),
      );
      if (names.length === 0) return;
      const known = this.identify(code, scope, depth);
      for (const name of names) {
        const binding = ensure(known.bindings, name, (): Binding => {
          return { kind: "binding", name, code: known.code, depth: known.depth, users: new Map() };
        });
        binding.users.set(keyOf(code.position), code);
        byName.set(name, binding);
      }
    });
    return [...byName.values()];
  }

  /**
   * The inspector gives scopes no identity. Two are taken for one if they hold the same values, unless
   * the same code closes over both: then each call of the enclosing function has probably made its own.
   */
  private identify(code: Code, { description, object }: Scope, depth: number): KnownScope {
    const names = Object.keys(object);
    const member = keyOf(code.position);
    const likeIt = ensure(this.scopes, `${code.position.scriptId} ${names.join()}`, () => []);
    const isSame = (other: KnownScope): boolean => {
      if (description === "Module") return true;
      if (other.members.has(member)) return false;
      const values = this.scopesOf(other.code.value)[other.depth].object;
      return names.every((name) => Object.is(values[name], object[name]));
    };
    let known = likeIt.findLast(isSame);
    if (!known) {
      known = { code, depth, bindings: new Map(), members: new Set() };
      if (likeIt.push(known) > 4) likeIt.splice(1, 1);
    }
    known.members.add(member);
    return known;
  }
}
