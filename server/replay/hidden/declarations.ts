import { parse, type AnyNode, type Options } from "acorn";

/** Where a script declares a name. */
export interface Declaration {
  /** Of the name, in the script's text. */
  offset: number;
  /** It is declared at the top of its module, so that all rooms share it. */
  topLevel: boolean;
  /** The module that it is imported or required from, and the export's name if it is just one. */
  from?: { specifier: string; name?: string; isWhole: boolean };
}

const isFunction = ({ type }: AnyNode): boolean => type.includes("Function");
const isNode = (value: unknown): value is AnyNode => typeof Object(value).type === "string";
const childrenOf = (node: AnyNode): AnyNode[] => Object.values(node).flat().filter(isNode);

const SCOPE = /Function|^(Program|BlockStatement|StaticBlock|For\w*Statement|CatchClause|Switch)/;
/** A call of `require`, perhaps inside a compiler's helper such as `__toESM`, and nothing else. */
const REQUIRE =
  /^(?:await |\(0,[\w$. ]+\)\(|[\w$.]*__\w+\()*(?:require|__vi(?:te_ssr)?_import__)\(\s*["']([^"']+)["'](?!.*\)\s*[.(])/s;

/** The names that a pattern such as `{ a, b: [c] }` binds. */
function boundBy(pattern: AnyNode): AnyNode[] {
  if (pattern.type === "Identifier") return [pattern];
  if (pattern.type === "MemberExpression") return [];
  if (pattern.type === "AssignmentPattern") return boundBy(pattern.left);
  if (pattern.type === "Property") return boundBy(pattern.value);
  return childrenOf(pattern).flatMap(boundBy);
}

/** The names that a node binds by itself, each with the node that says what it holds. */
function declaredBy(node: AnyNode): [name: AnyNode, holds: AnyNode][] {
  const each = (patterns: (AnyNode | null | undefined)[], holds: AnyNode): [AnyNode, AnyNode][] =>
    patterns.flatMap((pattern) => (pattern ? boundBy(pattern) : [])).map((name) => [name, holds]);
  switch (node.type) {
    case "VariableDeclaration":
      return node.declarations.flatMap((one) => each([one.id], one));
    case "ImportDeclaration":
      return node.specifiers.map((one) => [one.local, node]);
    case "FunctionDeclaration":
    case "ClassDeclaration":
      return each([node.id], node);
    default:
      return [];
  }
}

/** What is declared in a scope: directly, or by a `var` in one of a function's blocks. */
function declaredIn(scope: AnyNode): [name: AnyNode, holds: AnyNode][] {
  const own = "params" in scope ? scope.params : "param" in scope ? [scope.param] : [];
  const found = own.flatMap((pattern) =>
    pattern ? boundBy(pattern).map((name): [AnyNode, AnyNode] => [name, name]) : [],
  );
  const hoists = isFunction(scope) || scope.type === "Program";
  const visit = (node: AnyNode, direct: boolean): void => {
    if (direct || (node.type === "VariableDeclaration" && node.kind === "var"))
      found.push(...declaredBy(node));
    if (isFunction(node) || node.type.endsWith("Expression")) return;
    const opens = SCOPE.test(node.type) && node.type !== "SwitchCase";
    if (hoists || !opens) for (const child of childrenOf(node)) visit(child, direct && !opens);
  };
  for (const child of childrenOf(scope)) visit(child, true);
  return found;
}

function assignedIn(program: AnyNode): Set<string> {
  const names = new Set<string>();
  for (let node: AnyNode | undefined = program, left: AnyNode[] = []; node; node = left.pop()) {
    const isLoop = node.type === "ForInStatement" || node.type === "ForOfStatement";
    const assigns = isLoop || node.type === "AssignmentExpression";
    const target =
      node.type === "UpdateExpression" ? node.argument : assigns && Reflect.get(node, "left");
    for (const id of isNode(target) ? boundBy(target) : [])
      names.add(Reflect.get(id, "name") as string);
    for (const child of childrenOf(node)) left.push(child);
  }
  return names;
}

/** Finds what the names in one script refer to. */
export class Declarations {
  private readonly program: AnyNode | undefined;
  private assigned: Set<string> | undefined;

  constructor(
    private readonly source: string,
    isModule: boolean,
  ) {
    const options: Options = {
      ecmaVersion: "latest",
      sourceType: isModule ? "module" : "script",
      allowReturnOutsideFunction: true,
      allowAwaitOutsideFunction: isModule,
    };
    try {
      this.program = parse(source, options);
    } catch {
      // The syntax is newer than the parser. Its variables are then placed at a function that uses them.
    }
  }

  /** False if nothing in the script assigns to a variable of this name, once it has been declared. */
  mayChange(name: string): boolean {
    return !this.program || (this.assigned ??= assignedIn(this.program)).has(name);
  }

  /** The declaration that `name` stands for just outside the function at `offset`. */
  find(name: string, offset: number): Declaration | undefined {
    const around = this.around(offset);
    const functions = around.filter(
      (node, i) => isFunction(node) && !this.runsOnce(node, around[i - 1]),
    );
    for (const scope of around.filter(({ type }) => SCOPE.test(type)).reverse()) {
      const declared = declaredIn(scope).find(([id]) => "name" in id && id.name === name);
      if (!declared || (isFunction(scope) && this.startsAt(scope, offset))) continue;
      const topLevel = functions.every(({ start }) => start > scope.start);
      return { offset: declared[0].start, topLevel, from: this.importIn(...declared) };
    }
    return undefined;
  }

  /** Where the class at `offset` declares a field: `#count`, or `count` for a static one. */
  findField(name: string, offset: number): number | undefined {
    const found = this.around(offset).findLast(({ type }) => /^Class(Decl|Expr)/.test(type));
    const members = found && "superClass" in found ? found.body.body : [];
    const keys = members.flatMap((member) => ("key" in member ? member.key : []));
    return keys.find(({ start, end }) => this.source.slice(start, end) === name)?.start;
  }

  /** Where the script declares what it exports as `name`. */
  findExport(name: string): number | undefined {
    if (!/^\w+$/.test(name)) return undefined;
    const declared = `(?<=\\b(?:let|const|var|class|function)\\s+)${name}\\b`;
    const assigned = `(?<=\\bexports\\.)${name}\\s*=(?!\\s*(?:void 0|exports\\.))`;
    const found = new RegExp(`${declared}|${assigned}`).exec(this.source);
    return (found ?? /\bmodule\.exports\s*=(?!\s*__)/.exec(this.source))?.index;
  }

  /** It is called where it stands, as tsx wraps a module, or it is the wrapper that Vitest puts round one. */
  private runsOnce(node: AnyNode, parent: AnyNode): boolean {
    const [first] = "params" in node ? node.params : [];
    const isCalled = parent.type === "CallExpression" && parent.callee === node;
    return isCalled || (first !== undefined && this.source.startsWith("__vi", first.start));
  }

  /** V8 places a function at its parameters. */
  private startsAt(node: AnyNode, offset: number): boolean {
    return "body" in node && isNode(node.body) && offset <= node.body.start;
  }

  /** The nodes that hold an offset, from the outermost in. */
  private around(offset: number): AnyNode[] {
    const nodes: AnyNode[] = [];
    for (let at = this.program; at;) {
      nodes.push(at);
      at = childrenOf(at).find(({ start, end }) => start <= offset && offset < end);
    }
    return nodes;
  }

  private importIn(id: AnyNode, holds: AnyNode): Declaration["from"] {
    if (holds.type === "ImportDeclaration") {
      const one = holds.specifiers.find(({ local }) => local === id);
      const name =
        one && "imported" in one && "name" in one.imported ? one.imported.name : undefined;
      return { specifier: String(holds.source.value), name, isWhole: false };
    }
    if (holds.type !== "VariableDeclarator" || !holds.init || isFunction(holds.init))
      return undefined;
    const [, specifier] = REQUIRE.exec(this.source.slice(holds.init.start, holds.init.end)) ?? [];
    const name = holds.id !== id && "name" in id ? String(id.name) : undefined;
    return specifier === undefined ? undefined : { specifier, name, isWhole: holds.id === id };
  }
}
