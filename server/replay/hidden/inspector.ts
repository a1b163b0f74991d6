import type { Debugger } from "node:inspector";
import { ObjectInspector, type Scope } from "../../rebuild/inspector.js";

export type { Scope };

/** A place in the code that V8 runs, counted from 0. */
export interface Position {
  scriptId: string;
  lineNumber: number;
  columnNumber?: number;
}

export interface FunctionFacts {
  /** A built-in or a bound function has none. */
  position: Position | undefined;
  /** From the innermost out, without the global one. */
  scopes: Scope[];
  /** For a bound function: what it calls, its `this` and its arguments. */
  bound: unknown[];
}

/** An inspector that also has V8's debugger, for sources, positions and calls. */
export class Inspector extends ObjectInspector {
  readonly scripts = new Map<string, Debugger.ScriptParsedEventDataType>();

  constructor() {
    super();
    this.session.on("Debugger.scriptParsed", ({ params }) => {
      if (params.url) this.scripts.set(params.scriptId, params);
    });
    this.post("Debugger.enable");
    // A `debugger` statement in the game must not stop a thread that is its own debugger.
    this.post("Debugger.setSkipAllPauses", { skip: true });
  }

  factsOf(value: object): FunctionFacts {
    const internal = this.internalsOf(value);
    const bound = ["[[TargetFunction]]", "[[BoundThis]]", "[[BoundArgs]]"];
    return {
      position: internal.get("[[FunctionLocation]]")?.value as Position | undefined,
      scopes: this.scopesOf(value, internal),
      bound: this.valuesOf(bound.flatMap((name) => internal.get(name) ?? [])),
    };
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
}
