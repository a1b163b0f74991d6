import { Session, type Debugger, type Runtime } from "node:inspector";
import { runInThisContext } from "node:vm";

/** A place in the code that V8 runs, counted from 0. */
export interface Position {
  scriptId: string;
  lineNumber: number;
  columnNumber?: number;
}

/** The variables that one enclosing function, block or module keeps for its closures. It is a copy. */
export interface Scope {
  description: string;
  object: Record<string, unknown>;
}

export interface FunctionFacts {
  /** A built-in or a bound function has none. */
  position: Position | undefined;
  /** From the innermost out, without the global one. */
  scopes: Scope[];
  /** For a bound function: what it calls, its `this` and its arguments. */
  bound: unknown[];
}

/** The protocol names objects by id. They are passed to and from it through this. */
interface Exchange {
  value?: unknown;
  listeners: ((...values: never[]) => void)[];
}

type Properties = Runtime.GetPropertiesReturnType & {
  privateProperties?: Runtime.PropertyDescriptor[];
};

/** A test runner such as Jest gives the game another global object than Node's own. */
const GLOBALS = [globalThis, runInThisContext("globalThis") as object];

let sessions = 0;

/** Looks into this process through V8's inspector. It opens no port, and every call is synchronous. */
export class Inspector {
  readonly scripts = new Map<string, Debugger.ScriptParsedEventDataType>();
  private readonly session = new Session();
  private readonly key = `doover.inspector.${sessions++}`;
  private readonly exchange: Exchange = { listeners: [] };
  private readonly exchangeId: string | undefined;
  private readonly ids = new WeakMap<object, string>();

  constructor() {
    this.session.connect();
    this.session.on("Debugger.scriptParsed", ({ params }) => {
      if (params.url) this.scripts.set(params.scriptId, params);
    });
    this.post("Debugger.enable");
    // A `debugger` statement in the game must not stop a thread that is its own debugger.
    this.post("Debugger.setSkipAllPauses", { skip: true });
    for (const global of GLOBALS) Reflect.set(global, Symbol.for(this.key), this.exchange);
    const evaluated = this.post<Runtime.EvaluateReturnType>("Runtime.evaluate", {
      expression: this.exchangeCode,
    });
    this.exchangeId = evaluated.result.objectId;
  }

  close(): void {
    this.session.disconnect();
    for (const global of GLOBALS) Reflect.deleteProperty(global, Symbol.for(this.key));
  }

  factsOf(value: object): FunctionFacts {
    const internal = this.internalsOf(value);
    const list = internal.get("[[Scopes]]");
    const scopes = list ? Array.from(this.valuesOf([list])[0] as Scope[]) : [];
    const bound = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]"];
    return {
      position: internal.get("[[FunctionLocation]]")?.value as Position | undefined,
      scopes: scopes.filter(({ description }) => description !== "Global"),
      bound: this.valuesOf(bound.flatMap((name) => internal.get(name) ?? [])),
    };
  }

  privateFieldsOf(object: object): Map<string, unknown> {
    const fields = (this.propertiesOf(object).privateProperties ?? []).flatMap(({ name, value }) =>
      value ? [{ name, value }] : [],
    );
    const values = this.valuesOf(fields.map(({ value }) => value));
    return new Map(fields.map(({ name }, i) => [name, values[i]]));
  }

  /** What a `WeakMap` or a `WeakSet` holds. A set's entries have only a value. */
  entriesOf(collection: object): { key?: object; value: unknown }[] {
    const entries = this.internalsOf(collection).get("[[Entries]]");
    return entries ? Array.from(this.valuesOf([entries])[0] as { value: unknown }[]) : [];
  }

  isWasmMemory(buffer: object): boolean {
    return this.internalsOf(buffer).has("[[WebAssemblyMemory]]");
  }

  sourceOf(scriptId: string): string {
    return this.post<Debugger.GetScriptSourceReturnType>("Debugger.getScriptSource", { scriptId })
      .scriptSource;
  }

  /**
   * Calls `listener` whenever a function with this one's code is called. `args` is code that is
   * evaluated inside that call, and so can reach its variables. The result stops it.
   */
  onCall(value: object, args: string, listener: (...values: never[]) => void): () => void {
    const index = this.exchange.listeners.push(listener) - 1;
    const breakpoint = this.post<object>("Debugger.setBreakpointOnFunctionCall", {
      objectId: this.idOf(value),
      condition: `void ${this.exchangeCode}.listeners[${index}](${args})`,
    });
    return () => this.post("Debugger.removeBreakpoint", breakpoint);
  }

  private get exchangeCode(): string {
    return `globalThis[globalThis.Symbol.for("${this.key}")]`;
  }

  private post<Result = void>(method: string, params?: object): Result {
    let outcome: [Error | null, unknown] = [null, undefined];
    this.session.post(method, params, (error, result) => (outcome = [error, result]));
    if (outcome[0]) throw outcome[0];
    return outcome[1] as Result;
  }

  private callOnExchange(functionDeclaration: string, args: object[] = []): Runtime.RemoteObject {
    const params = { objectId: this.exchangeId, functionDeclaration, arguments: args };
    return this.post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", params).result;
  }

  private idOf(object: object): string | undefined {
    if (!this.ids.has(object)) {
      this.exchange.value = object;
      this.ids.set(object, String(this.callOnExchange("function(){return this.value}").objectId));
    }
    return this.ids.get(object);
  }

  private valuesOf(remotes: Runtime.RemoteObject[]): unknown[] {
    if (remotes.length === 0) return [];
    const args = remotes.map(({ objectId, value, unserializableValue }) =>
      objectId ? { objectId } : { value: value as unknown, unserializableValue },
    );
    this.callOnExchange("function(...values){this.value=values}", args);
    return this.exchange.value as unknown[];
  }

  private propertiesOf(object: object): Properties {
    return this.post("Runtime.getProperties", { objectId: this.idOf(object), ownProperties: true });
  }

  private internalsOf(object: object): Map<string, Runtime.RemoteObject | undefined> {
    const { internalProperties = [] } = this.propertiesOf(object);
    return new Map(internalProperties.map(({ name, value }) => [name, value]));
  }
}
