import { types } from "node:util";
import { libraryOfObject, type KnownLibrary } from "../../engines/recognize.js";
import type { Classifier } from "../../graph/classify.js";
import { isEmitter, prototypesOf } from "../../graph/opaque.js";
import {
  ensure,
  isObject,
  keyOf,
  type Binding,
  type Cell,
  type Code,
  type Contents,
  type PrivateField,
  type Property,
  type Reading,
} from "./cells.js";
import { SpecialContents } from "./contents.js";
import type { Functions } from "./functions.js";
import type { Inspector } from "./inspector.js";

/** What a crawl needs to know of the room. */
export interface Subject {
  room: object;
  classifier: Classifier;
  /** The fields of the room that `exclude` names. */
  excluded: string[];
  /** The objects and functions that the world holds. */
  worldObjects(): Iterable<unknown>;
  isRewound(object: object): boolean;
  isLeftToHelper(object: object): boolean;
}

/** What is known about the instances of one class. */
interface Kind {
  methods: object[];
  /** The game's and its libraries' classes that it extends and that have `#private` fields. */
  withPrivate: Code[];
  isPlatform: boolean;
}

/** How deep the room's handlers may lie in Colyseus's own fields. */
const HANDLER_DEPTH = 4;
const FUNCTION_KEYS = new Set<PropertyKey>(["length", "name", "prototype", "arguments", "caller"]);
/** One call of the inspector takes about as long as reading this many objects. */
const CALL_COST = 100;
export const MOST_OBJECTS = 500_000;

/** Every value, getter and setter that an object has of its own. No getter is run. */
const membersOf = (object: object): unknown[] =>
  Reflect.ownKeys(object).flatMap((key) => {
    const { value, get, set } = Object.getOwnPropertyDescriptor(object, key) ?? {};
    return [value, get, set].filter(isObject);
  });

const isModule = (value: unknown): value is object =>
  isObject(value) &&
  !types.isProxy(value) &&
  (Object.hasOwn(value, "__esModule") ||
    Object.getOwnPropertyDescriptor(value, Symbol.toStringTag)?.value === "Module");

/** Follows the room's code to every variable that it names, and those to every object that they hold. */
export class Crawler {
  /** About how many objects could have been read in the time of the last crawl. */
  cost = 0;
  isCutShort = false;
  readonly libraries = new Set<KnownLibrary>();
  private readonly met = new WeakMap<object, boolean>();
  readonly special: SpecialContents;
  private readonly kinds = new WeakMap<object, Kind>();
  private readonly cellsOf = new WeakMap<object, Map<string, Cell>>();
  private reading!: Reading;
  /** The game's own code is followed first, so that a limit cuts off a library's. */
  private reached = new Set<object>();
  private queues: [game: object[], libraries: CodeInUse[]] = [[], []];
  private privateReads = 0;
  private roomPrivates: unknown[] | undefined;

  constructor(
    private readonly inspector: Inspector,
    private readonly functions: Functions,
    private readonly subject: Subject,
  ) {
    this.special = new SpecialContents(inspector);
  }

  read(): Reading {
    const { functions, subject } = this;
    const reading = (this.reading = { cells: new Map(), objects: new Map() });
    const callsBefore = functions.calls;
    functions.forgetValues();
    this.reached = new Set([subject.room]);
    this.privateReads = 0;
    const [objects, libraries] = (this.queues = [[], []]);
    this.visitRoom();
    for (const object of subject.worldObjects()) this.reach(object);
    for (let i = 0, j = 0; i < objects.length || j < libraries.length;) {
      if (i < objects.length) this.visit(objects[i++]);
      else this.visitCode(libraries[j++]);
    }
    const calls = functions.calls - callsBefore + this.privateReads;
    this.cost = this.reached.size + calls * CALL_COST;
    return reading;
  }

  private reach(value: unknown): void {
    if (!isObject(value) || this.reached.has(value)) return;
    // Reading a proxy, such as a database client, would run its traps.
    if (types.isProxy(value) && !this.subject.isRewound(value)) return;
    if (this.reached.size >= MOST_OBJECTS) return void (this.isCutShort = true);
    this.reached.add(value);
    this.queues[0].push(value);
  }

  private keep(cell: Cell, value: unknown): void {
    this.reading.cells.set(cell, value);
    this.reach(value);
  }

  private visitRoom(): void {
    const { room, excluded } = this.subject;
    this.visitClassOf(room);
    const { code } = this.functions.infoOf(room.constructor);
    for (const name of code ? excluded : [])
      this.keepProperty({ kind: "excluded", name, holder: room, code: code as Code });
    // Colyseus keeps the message handlers in fields of its own, whose names differ between versions.
    this.roomPrivates ??= [...this.inspector.privateFieldsOf(room).values()];
    let level = [...membersOf(room), ...this.roomPrivates];
    for (let depth = 0; depth <= HANDLER_DEPTH; depth++) {
      level = [...new Set(level)].flatMap((one) => {
        if (typeof one === "function") return (this.reach(one), []);
        if (!isObject(one) || depth === HANDLER_DEPTH || this.subject.isRewound(one)) return [];
        if (types.isProxy(one)) return [];
        if (types.isMap(one)) return [...one.values()];
        const { kind } = this.subject.classifier.adapterFor(one).type;
        const isPlain = [Object.prototype, null].includes(Object.getPrototypeOf(one) as object);
        const mayHold = kind === "array" || (kind === "object" && (isPlain || depth === 0));
        return mayHold && !excluded.some((name) => ownValue(room, name) === one)
          ? membersOf(one)
          : [];
      });
    }
  }

  private visit(value: object): void {
    if (typeof value !== "function") return this.visitObject(value);
    const { code, bindings, wraps } = this.functions.infoOf(value);
    for (const one of wraps) this.reach(one);
    if (code?.script.origin === "game") this.visitCode({ code, bindings });
    else if (code) this.queues[1].push({ code, bindings });
  }

  private visitCode({ code, bindings }: CodeInUse): void {
    for (const binding of bindings) {
      const value = this.functions.read(binding);
      if (isModule(value) && typeof value !== "function") this.visitModule(value, code, binding);
      else this.keep(binding, value);
    }
    const holder = code.value;
    for (const name of Reflect.ownKeys(holder)) {
      if (typeof name === "string" && !FUNCTION_KEYS.has(name))
        this.keepProperty({ kind: "static", name, holder, code });
    }
    if (isClassWithPrivate(code)) this.visitPrivate(holder, [code], [holder, prototypeAt(holder)]);
    const prototype = prototypeAt(holder);
    if (prototype) for (const method of this.kindOf(prototype).methods) this.reach(method);
    this.reach(Object.getPrototypeOf(holder));
  }

  /** Only the exports that the code names are followed. A compiler may have made each a getter. */
  private visitModule(holder: object, code: Code, via: Binding): void {
    const names = Object.getOwnPropertyNames(holder).filter((name) => code.words.has(name));
    for (const name of names) this.keepProperty({ kind: "export", name, holder, code, via });
  }

  private keepProperty(property: Property): void {
    const { holder, name, code, via } = property;
    const descriptor = Object.getOwnPropertyDescriptor(holder, name);
    // Such a getter only passes on another module's export, under a name that is not in its text.
    const passesOn = via && descriptor?.get && /\[\w+\]/.test(String(descriptor.get));
    const value: unknown = passesOn ? Reflect.get(holder, name) : descriptor?.value;
    if (descriptor?.get && !passesOn) return this.reach(descriptor.get);
    if (via && isModule(value) && typeof value !== "function") {
      if (value !== holder) this.visitModule(value, code, via);
    } else this.keep(this.cellAt(property), value);
  }

  private cellAt(cell: Property | PrivateField): Cell {
    const cells = ensure(this.cellsOf, cell.holder, () => new Map());
    return ensure(cells, cell.name, () => cell);
  }

  private visitObject(object: object): void {
    const inWorld = this.subject.isRewound(object);
    if (!ensure(this.met, object, () => this.meet(object)) && !inWorld) return;
    if (!inWorld && this.subject.isLeftToHelper(object)) return;
    const contents = this.contentsOf(object, inWorld);
    if (!contents) return;
    this.reading.objects.set(object, contents);
    for (const key of contents.keys) this.reach(key);
    for (const value of contents.values) this.reach(value);
  }

  /** False for one of an engine's own modules, such as `Matter.Common`. */
  private meet(object: object): boolean {
    const library = libraryOfObject(object);
    if (library) this.libraries.add(library);
    if (Object.getPrototypeOf(object) !== Object.prototype || this.subject.isRewound(object))
      return true;
    const methods = membersOf(object).filter((one) => typeof one === "function");
    return methods.length < 2 || !methods.every((one) => this.functions.infoOf(one).isEngine);
  }

  private contentsOf(object: object, inWorld: boolean): Contents | undefined {
    if (types.isWeakMap(object) || types.isWeakSet(object)) {
      this.privateReads++;
      return this.special.ofWeakCollection(object);
    }
    if (ArrayBuffer.isView(object) || types.isAnyArrayBuffer(object))
      return this.special.ofBytes(object, inWorld);

    const writer = this.subject.classifier.adapterFor(object);
    const { kind, partial } = writer.type;
    if (kind === "opaque") return undefined;
    const { isPlatform } = this.visitClassOf(object);
    if (isPlatform && kind === "object" && !inWorld && !isEmitter(object)) return undefined;
    if (partial) for (const member of membersOf(object)) this.reach(member);
    if (isEmitter(object))
      for (const listeners of membersOf(Object(Reflect.get(object, "_events"))))
        for (const one of [listeners].flat()) this.reach(Object(one).fn ?? one);
    const contents = { keys: [], values: [], inWorld, writer };
    writer.read(object, contents.keys, contents.values);
    return contents;
  }

  private visitClassOf(object: object): Kind {
    const prototype = (Object.getPrototypeOf(object) ?? Object.prototype) as object;
    const kind = this.kindOf(prototype);
    if (!this.reached.has(kind)) for (const method of kind.methods) this.reach(method);
    this.reached.add(kind);
    if (kind.withPrivate.length > 0)
      this.visitPrivate(object, kind.withPrivate, [...prototypesOf(prototype)]);
    return kind;
  }

  private kindOf(prototype: object): Kind {
    return ensure(this.kinds, prototype, () => {
      const isBuiltIn = (Class: unknown): boolean =>
        typeof Class === "function" && Reflect.get(globalThis, Class.name) === Class;
      const chain = [...prototypesOf(prototype)].filter((one) => !isBuiltIn(classAt(one)));
      const classes = chain.map(classAt).map((Class) => Class && this.functions.infoOf(Class));
      return {
        methods: chain
          .filter((_, i) => !classes[i]?.isEngine)
          .flatMap(membersOf)
          .filter((one) => typeof one === "function"),
        withPrivate: classes.flatMap((info) => info?.code ?? []).filter(isClassWithPrivate),
        isPlatform:
          chain[0] === prototype &&
          classes[0] !== undefined &&
          !classes[0].code &&
          !classes[0].isEngine,
      };
    });
  }

  /** `homes` hold the methods that may use the fields. */
  private visitPrivate(holder: object, classes: Code[], homes: (object | undefined)[]): void {
    this.privateReads++;
    for (const [name, value] of this.inspector.privateFieldsOf(holder)) {
      const code = classes.find(({ words }) => words.has(name));
      if (!code) continue;
      const users = new Map<string, Code>();
      const cell = this.cellAt({ kind: "private", name, holder, code, users }) as PrivateField;
      this.keep(cell, value);
      if (cell.users !== users) continue;
      const methods = [holder, ...homes].flatMap((home) => (home ? membersOf(home) : []));
      for (const method of methods) {
        const user = typeof method === "function" && this.functions.infoOf(method).code;
        // A method that uses any private name is inside the class, and may call one that uses this.
        if (user && usesPrivate(user)) users.set(keyOf(user.position), user);
      }
    }
  }
}

interface CodeInUse {
  code: Code;
  bindings: Binding[];
}

const ownValue = (object: object, key: string): unknown =>
  Object.getOwnPropertyDescriptor(object, key)?.value;

function classAt(prototype: object): object | undefined {
  const Class = ownValue(prototype, "constructor");
  return typeof Class === "function" ? Class : undefined;
}

function prototypeAt(holder: object): object | undefined {
  const prototype = ownValue(holder, "prototype");
  return isObject(prototype) ? prototype : undefined;
}

const usingPrivate = new WeakMap<object, boolean>();
const usesPrivate = ({ value, words }: Code): boolean =>
  ensure(usingPrivate, words, () => /\.#[\w$]/.test(Function.prototype.toString.call(value)));
const isClassWithPrivate = (code: Code): boolean => code.words.has("class") && usesPrivate(code);
