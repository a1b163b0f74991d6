import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";

const { name, exports } = JSON.parse(readFileSync("package.json", "utf8"));
const entries = Object.entries<any>(exports)
  .map(([path, target]) => [name + path.slice(1), (target.node ?? target).require])
  .filter(([, file]) => file)
  .map(([entry, file]) => [entry, file.replace(/\.js$/, ".d.ts")]);

/** Each entry's exports, then every declaration of this package that they lead to. */
function report() {
  const options = { module: ts.ModuleKind.NodeNext, skipLibCheck: true, types: ["node"] };
  const program = ts.createProgram(
    entries.map(([, types]) => types),
    options,
  );
  const checker = program.getTypeChecker();
  const printer = ts.createPrinter({ removeComments: true });
  const reached = new Set<ts.Node>();
  const reach = (symbol: ts.Symbol | undefined) => {
    const actual =
      symbol && symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
    for (const declaration of actual?.declarations ?? []) {
      const statement = ts.isVariableDeclaration(declaration)
        ? declaration.parent.parent
        : declaration;
      const isOurs = resolve(statement.getSourceFile().fileName).startsWith(resolve("dist"));
      if (isOurs && statement.parent && ts.isSourceFile(statement.parent)) reached.add(statement);
    }
  };
  const lists = entries.map(([entry, types]) => {
    const module = checker.getSymbolAtLocation(program.getSourceFile(types)!);
    const symbols = module ? checker.getExportsOfModule(module) : [];
    symbols.forEach(reach);
    return `// ${entry}\n${symbols
      .map((symbol) => `//   ${symbol.name}\n`)
      .sort()
      .join("")}`;
  });
  const visit = (node: ts.Node) => {
    if (ts.isIdentifier(node)) reach(checker.getSymbolAtLocation(node));
    ts.forEachChild(node, visit);
  };
  for (const node of reached) visit(node);
  const declarations = [...reached].map((node) =>
    printer
      .printNode(ts.EmitHint.Unspecified, node, node.getSourceFile())
      .replace(/^(export )?(declare )?/, "")
      .replace(/^\s+(private (?!constructor)|#private).*\n/gm, ""),
  );
  return `${lists.join("")}\n${declarations.sort().join("\n\n")}\n`;
}

test("the public surface is the one in docs/api-report.txt (update it with `-u`)", async () => {
  await expect(report()).toMatchFileSnapshot("../../docs/api-report.txt");
});
