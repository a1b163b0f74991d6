/** What a room tells each client that joins, so that a tape can be played to one. */
export interface TapeWire {
  /** The Schema classes that the state can hold, by their id on the wire. */
  classes: WireClass[];
  /** The state's own class. */
  root: number;
  /** For a room with `defineInput`. */
  inputs?: {
    /** The sections of its handshake, as Colyseus sends them. */
    sections: { tag: number; bytes: Uint8Array }[];
    /** The room's `clock.elapsedTime` at match time 0. */
    clockMs: number;
  };
}

export interface WireClass {
  name: string;
  /** The class that it extends. */
  base?: number;
  /** By their index on the wire, so with inherited and deprecated ones. */
  fields: ClassField[];
}

export interface ClassField {
  name: string;
  /** A primitive's name, `ref`, `quantized`, or a collection's kind such as `map`. */
  type: string;
  /** For `ref` or a collection: a class's id, or a primitive's name. */
  child?: number | string;
  quantized?: { min: number; max: number; bits: number; wrap: boolean };
}
