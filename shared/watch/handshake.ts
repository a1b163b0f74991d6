import { concatBytes } from "../bytes.js";
import type { ClassField } from "../tape/wire.js";
import { writeDiff } from "../wire/diff.js";
import type { WireNode, WireSlot } from "../wire/nodes.js";
import { PatchWriter } from "../wire/patch-writer.js";
import { PRIMITIVES } from "../wire/primitives.js";
import type { Classes } from "./classes.js";
import { FRAME, dialectOf, encoded } from "./frames.js";

/** An instance of one of Schema's `Reflection` classes, as its fields in order, or an array of them. */
type Reflected =
  { fields: ([type: string, value: unknown] | Reflected | undefined)[] } | { items: Reflected[] };

function reflectField({ name, type, child, quantized }: ClassField, isNewest: boolean): Reflected {
  const primitive = typeof child === "string" ? child : undefined;
  return {
    fields: [
      ["string", name],
      ["string", primitive && !isNewest ? `${type}:${primitive}` : type],
      ["number", primitive ? -1 : child],
      ["string", isNewest ? primitive : undefined],
      quantized && {
        fields: [
          ["float64", quantized.min],
          ["float64", quantized.max],
          ["uint8", quantized.bits],
          ["uint8", Number(quantized.wrap)],
        ],
      },
    ],
  };
}

function reflect({ wire: { classes, root }, lineages }: Classes, isNewest: boolean): Reflected {
  const basesFirst = [...classes.keys()].sort((a, b) => lineages[a].length - lineages[b].length);
  const items = basesFirst.map((id): Reflected => {
    const { base, fields } = classes[id];
    const own = fields.slice(base === undefined ? 0 : classes[base].fields.length);
    const list = { items: own.map((field) => reflectField(field, isNewest)) };
    return { fields: [["number", id], ["number", lineages[id][1]], list] };
  });
  return { fields: [{ items }, ["number", root || undefined]] };
}

/** The description of the classes is itself a Schema state. */
function encodeReflection(classes: Classes, isNewest: boolean): Uint8Array {
  const nodes = new Map<number, WireNode>();
  const add = (reflected: Reflected): WireNode => {
    const isList = "items" in reflected;
    const slots: WireSlot[] = [];
    const kind = isList ? "array" : "schema";
    const node: WireNode = {
      id: nodes.size,
      kind,
      slots,
      fields: [],
      childType: 0,
      filtered: false,
      audience: 1n,
    };
    nodes.set(node.id, node);
    (isList ? reflected.items : reflected.fields).forEach((entry, index) => {
      const [type, value] = Array.isArray(entry) ? entry : [undefined, entry];
      if (value === undefined) return;
      const child = type ? undefined : add(value as Reflected);
      const field = isList ? undefined : { index, type };
      slots.push({ index, key: undefined, field, value, child, audience: 1n });
    });
    return node;
  };
  add(reflect(classes, isNewest));
  const out = new PatchWriter({ encode: PRIMITIVES, encoderOf: () => undefined, writeClass() {} });
  writeDiff(out, dialectOf(isNewest, undefined), new Map(), nodes);
  return (out.finish(1, 0)[0] as Uint8Array).subarray(1);
}

/** What follows the reconnection token in the frame that confirms a join. */
export function handshakeOf(classes: Classes | undefined, isNewest: boolean): Uint8Array {
  const reflection = classes ? encodeReflection(classes, isNewest) : new Uint8Array();
  const serializer = shortText(classes ? "schema" : "none");
  if (!isNewest) return concatBytes([serializer, reflection]);
  const sections = classes?.wire.inputs?.sections ?? [];
  return concatBytes([
    ...[serializer, encoded(reflection.length), reflection],
    ...sections.flatMap(({ tag, bytes }) => [Uint8Array.of(tag), encoded(bytes.length), bytes]),
  ]);
}

export const joinFrame = (reconnectionToken: string, handshake: Uint8Array): Uint8Array =>
  concatBytes([Uint8Array.of(FRAME.join), shortText(reconnectionToken), handshake]);

function shortText(text: string): Uint8Array {
  const bytes = new TextEncoder().encode(text);
  return Uint8Array.of(bytes.length, ...bytes);
}
