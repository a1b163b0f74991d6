import { classNameOf } from "../../graph/opaque.js";
import type { Variable } from "../verify/types.js";
import { ensure, keyOf, type Binding, type Cell } from "./cells.js";
import type { Change } from "./changes.js";
import { packageOf } from "./origin.js";
import type { Script, Scripts } from "./scripts.js";

interface Site {
  script: Script;
  offset: number;
  name: string;
  kind: Variable["kind"];
  /** It is only another name for what some other module declares. */
  isImport?: boolean;
  library?: string;
}

/** Names cells as their author knows them. All the copies of one variable get the same answer. */
export class Variables {
  private readonly sites = new Map<string, Site>();
  private readonly byPlace = new Map<string, Variable>();

  constructor(private readonly scripts: Scripts) {}

  /** Of several cells that hold one object, that which made it is more likely a module's than a closure's. */
  of({ cells, member }: Change): Variable {
    const key = typeof member === "string" && /^[a-z_$][\w$]*$/i.test(member) ? member : undefined;
    const sites = cells.map((cell) =>
      ensure(this.sites, `${keyOf(cell.code.position)} ${cell.kind} ${cell.name} ${key}`, () =>
        this.siteOf(cell, key),
      ),
    );
    const rank = ({ isImport, kind }: Site): number =>
      kind === "excluded" ? 0 : isImport ? 3 : kind === "closure" ? 2 : 1;
    const { script, offset, name, kind, library } = sites.sort((a, b) => rank(a) - rank(b))[0];
    return ensure(this.byPlace, `${script.file}:${offset}:${name}`, () => {
      const from = library ?? packageOf(script.file);
      const place = script.placeOf(offset);
      return { name, kind, ...place, ...(from && { library: from }), madeDifference: false };
    });
  }

  private siteOf(cell: Cell, key: string | undefined): Site {
    const { script, position, value } = cell.code;
    const offset = script.offsetOf(position);
    if (cell.kind === "binding") return this.declarationOf(cell, undefined, key);
    if (cell.kind === "export") return this.declarationOf(cell.via as Binding, cell.name);
    const isOfClass = typeof cell.holder === "function";
    const owner = isOfClass ? String(Reflect.get(value, "name")) : classNameOf(cell.holder);
    const name = isOfClass ? `${owner.replace(/^_/, "")}.${cell.name}` : cell.name;
    const declared = script.declarations.findField(cell.name, offset);
    const kind = isOfClass ? "static" : cell.kind;
    return { script, offset: declared ?? offset, name, kind };
  }

  /** `exportName` is known where the variable stands for a module. `key` is it, if that turns out to be so. */
  private declarationOf({ code, name }: Binding, exportName?: string, key?: string): Site {
    const { script, position } = code;
    const used = script.offsetOf(position);
    const { offset = used, topLevel, from } = script.declarations.find(name, used) ?? {};
    const isWholeModule = from ? from.isWhole : name === "exports";
    const member = exportName ?? (isWholeModule ? key : undefined);
    const kind = topLevel || member ? "module" : "closure";
    const exported = member === "default" ? name : (member ?? from?.name ?? name);
    if (!from && !member) return { script, offset, name, kind };
    const source = from ? this.scripts.imported(from.specifier, script) : script;
    const declared = source?.declarations.findExport(exported);
    if (source && declared !== undefined)
      return { script: source, offset: declared, name: exported, kind: "module" };
    const specifier = from?.specifier ?? ".";
    const library = packageOf(
      /^[./]|^file:/.test(specifier) ? specifier : `node_modules/${specifier}`,
    );
    return { script, offset, name: exported, kind, isImport: true, library };
  }
}
