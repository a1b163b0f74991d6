import { ByteReader, ByteWriter, malformed } from "../bytes.js";
import { HOLE, KINDS, Ref, TYPED_ARRAYS, type NodeType, type Value } from "../world/node.js";

const CONSTANTS: readonly Value[] = [undefined, null, false, true, HOLE];
const INTEGER = 5;
const FLOAT32 = 6;
const FLOAT64 = 7;
const REF = 8;
const UTF8 = 9;
const UTF16 = 10;
const SEEN_TEXT = 11;
const BIGINT = 12;
/** Tags 13 to 18: an integer to be divided by 10^1 to 10^6. */
const DECIMAL = 12;
const DECIMAL_PLACES = 6;
const POWERS = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6];
/** Tags from here up: the whole numbers from 0. */
const SMALL = 32;

const LONE_SURROGATE = /\p{Surrogate}/u;
const encoder = new TextEncoder();
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export function writeNumber(out: ByteWriter, value: number): void {
  if (Number.isInteger(value) && Math.abs(value) < 2 ** 51 && !Object.is(value, -0)) {
    if (value >= 0 && value < 256 - SMALL) return out.byte(SMALL + value);
    out.byte(INTEGER);
    return out.int(value);
  }
  let scaled = Math.round(value * POWERS[DECIMAL_PLACES]);
  if (scaled !== 0 && Math.abs(scaled) < 2 ** 48 && scaled / POWERS[DECIMAL_PLACES] === value) {
    let places = DECIMAL_PLACES;
    for (; scaled % 10 === 0; places--) scaled /= 10;
    out.byte(DECIMAL + places);
    out.int(scaled);
  } else if (Math.fround(value) === value) {
    out.byte(FLOAT32);
    out.float32(value);
  } else {
    out.byte(FLOAT64);
    out.float64(value);
  }
}

export function readNumber(input: ByteReader, tag = input.byte()): number {
  if (tag >= SMALL) return tag - SMALL;
  if (tag === INTEGER) return input.int();
  if (tag === FLOAT32) return input.float32();
  if (tag === FLOAT64) return input.float64();
  if (tag > DECIMAL && tag <= DECIMAL + DECIMAL_PLACES) return input.int() / POWERS[tag - DECIMAL];
  throw malformed(`${tag} is not the tag of a value`);
}

/** Writes values and types. Each text and type is spelled out once, and numbered from then on. */
export class ValueWriter extends ByteWriter {
  private readonly texts = new Map<string, number>();
  private readonly types = new Map<NodeType, number>();
  private textCount = 0;
  private lastRef = 0;

  value(value: Value): void {
    if (typeof value === "number") {
      writeNumber(this, value);
    } else if (typeof value === "string") {
      this.text(value);
    } else if (value instanceof Ref) {
      this.byte(REF);
      this.int(value.id - this.lastRef);
      this.lastRef = value.id;
    } else if (typeof value === "bigint") {
      this.byte(BIGINT);
      this.sized(encoder.encode(value.toString(16)));
    } else {
      this.byte(CONSTANTS.indexOf(value));
    }
  }

  type(type: NodeType): void {
    const seen = this.types.get(type);
    this.uint(seen ?? this.types.size);
    if (seen !== undefined) return;
    this.types.set(type, this.types.size);
    this.sized(encoder.encode(JSON.stringify(type)));
  }

  private text(text: string): void {
    const seen = this.texts.get(text);
    if (seen !== undefined) {
      this.byte(SEEN_TEXT);
      return this.uint(seen);
    }
    this.texts.set(text, this.textCount);
    this.newText(text);
  }

  /** Writes a text without keeping it: a slice of a long one would keep the whole of that. */
  newText(text: string): void {
    this.textCount++;
    const ascii = text.length < 64 && !/[^ -~]/.test(text);
    // UTF-8 cannot hold half of a surrogate pair, which a cut-off emoji leaves behind.
    const units = ascii || LONE_SURROGATE.test(text);
    this.byte(units && !ascii ? UTF16 : UTF8);
    if (!units) return this.sized(encoder.encode(text));
    this.uint(text.length);
    for (let i = 0; i < text.length; i++) this.uint(text.charCodeAt(i));
  }
}

function isListOf(list: unknown, type: string): boolean {
  return list === undefined || (Array.isArray(list) && list.every((item) => typeof item === type));
}

function parseType(text: string): NodeType {
  try {
    const type = JSON.parse(text) as NodeType;
    const valid =
      KINDS.includes(type.kind) &&
      typeof type.name === "string" &&
      (type.kind !== "typed" || Object.hasOwn(TYPED_ARRAYS, type.element ?? "")) &&
      [type.session, type.pattern, type.constant, type.joined].every(
        (text) => text === undefined || typeof text === "string",
      ) &&
      isListOf(type.fields, "string") &&
      isListOf(type.types, "string") &&
      isListOf(type.streams, "string") &&
      [type.tags, type.code, type.origin].every((list) => isListOf(list, "number"));
    if (valid) return type;
  } catch {
    // Reported below.
  }
  throw malformed(`${JSON.stringify(text.slice(0, 60))} does not describe a type`);
}

export class ValueReader extends ByteReader {
  private texts: string[] = [];
  private types: NodeType[] = [];
  private lastRef = 0;

  /** Reads on as if the stream began here. */
  restart(): void {
    this.texts = [];
    this.types = [];
    this.lastRef = 0;
  }

  value(): Value {
    const tag = this.byte();
    if (tag < CONSTANTS.length) return CONSTANTS[tag];
    switch (tag) {
      case REF:
        return new Ref((this.lastRef += this.int()));
      case SEEN_TEXT:
        return this.texts[this.count(this.texts.length - 1, "a text's number")];
      case UTF8:
      case UTF16:
        this.texts.push(tag === UTF8 ? decoder.decode(this.sized()) : this.units());
        return this.texts[this.texts.length - 1];
      case BIGINT: {
        const digits = /^(-?)([0-9a-f]+)$/.exec(decoder.decode(this.sized()));
        if (!digits) throw malformed("a bigint is not hexadecimal");
        return BigInt(`0x${digits[2]}`) * (digits[1] ? -1n : 1n);
      }
      default:
        return readNumber(this, tag);
    }
  }

  type(): NodeType {
    const index = this.count(this.types.length, "a type's number");
    return (this.types[index] ??= parseType(decoder.decode(this.sized())));
  }

  private units(): string {
    const units = new Uint16Array(this.count(this.remaining, "a text's length"));
    for (let i = 0; i < units.length; i++) units[i] = this.uint();
    let text = "";
    for (let i = 0; i < units.length; i += 4096) {
      text += String.fromCharCode(...units.subarray(i, i + 4096));
    }
    return text;
  }
}
