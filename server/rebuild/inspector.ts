import { Session, type Runtime } from "node:inspector";
import { runInThisContext } from "node:vm";

/** The variables that one enclosing function, block or module keeps for its closures. It is a copy. */
export interface Scope {
  description: string;
  object: Record<string, unknown>;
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

/** Reads what reflection cannot, through V8's inspector. It opens no port, and every call is synchronous. */
export class ObjectInspector {
  protected readonly session = new Session();
  protected readonly exchange: Exchange = { listeners: [] };
  private readonly key = `doover.inspector.${sessions++}`;
  private readonly exchangeId: string | undefined;
  private readonly ids = new WeakMap<object, string>();

  constructor() {
    this.session.connect();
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

  /** From the innermost out, without the global one. */
  scopesOf(value: object, internals = this.internalsOf(value)): Scope[] {
    const list = internals.get("[[Scopes]]");
    const scopes = list ? Array.from(this.valuesOf([list])[0] as Scope[]) : [];
    return scopes.filter(({ description }) => description !== "Global");
  }

  privateFieldsOf(object: object): Map<string, unknown> {
    const fields = (this.propertiesOf(object).privateProperties ?? []).flatMap(({ name, value }) =>
      value ? [{ name, value }] : [],
    );
    const values = this.valuesOf(fields.map(({ value }) => value));
    return new Map(fields.map(({ name }, i) => [name, values[i]]));
  }

  protected get exchangeCode(): string {
    return `globalThis[globalThis.Symbol.for("${this.key}")]`;
  }

  protected post<Result = void>(method: string, params?: object): Result {
    let outcome: [Error | null, unknown] = [null, undefined];
    this.session.post(method, params, (error, result) => (outcome = [error, result]));
    if (outcome[0]) throw outcome[0];
    return outcome[1] as Result;
  }

  protected idOf(object: object): string | undefined {
    if (!this.ids.has(object)) {
      this.exchange.value = object;
      this.ids.set(object, String(this.callOnExchange("function(){return this.value}").objectId));
    }
    return this.ids.get(object);
  }

  protected valuesOf(remotes: Runtime.RemoteObject[]): unknown[] {
    if (remotes.length === 0) return [];
    const args = remotes.map(({ objectId, value, unserializableValue }) =>
      objectId ? { objectId } : { value: value as unknown, unserializableValue },
    );
    this.callOnExchange("function(...values){this.value=values}", args);
    return this.exchange.value as unknown[];
  }

  protected internalsOf(object: object): Map<string, Runtime.RemoteObject | undefined> {
    const { internalProperties = [] } = this.propertiesOf(object);
    return new Map(internalProperties.map(({ name, value }) => [name, value]));
  }

  private callOnExchange(functionDeclaration: string, args: object[] = []): Runtime.RemoteObject {
    const params = { objectId: this.exchangeId, functionDeclaration, arguments: args };
    return this.post<Runtime.CallFunctionOnReturnType>("Runtime.callFunctionOn", params).result;
  }

  private propertiesOf(object: object): Properties {
    return this.post("Runtime.getProperties", { objectId: this.idOf(object), ownProperties: true });
  }
}

/** What `look` finds, or nothing where the process has no inspector, as under Bun or Node's permission model. */
export function inspect<Found>(look: (inspector: ObjectInspector) => Found): Found | undefined {
  let inspector: ObjectInspector;
  try {
    inspector = new ObjectInspector();
  } catch {
    return undefined;
  }
  try {
    return look(inspector);
  } finally {
    inspector.close();
  }
}
