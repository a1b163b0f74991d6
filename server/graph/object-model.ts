import type { Adapter } from "./tracker.js";

/** How the instances of one class are read and written. */
export interface ClassAdapters {
  /** Whether this instance needs the slower adapter, as one with a getter of its own does. */
  isCareful(object: object): boolean;
  make(object: object, careful: boolean): Adapter;
}

/** A field that a class declares, and that is synced to clients. */
export interface DeclaredField {
  name: string;
  /** Its type, as a tape spells it. */
  type: string;
  /** The class of its value or, for a collection, of each item. Undefined for a primitive. */
  holds: unknown;
}

/** What the journal is told about a networking library's own classes, of which it knows nothing itself. */
export interface ObjectModel {
  /** The adapters for this object's class, if it is one of the library's synced classes. */
  adaptersFor(sample: object): ClassAdapters | undefined;
  /** The library's name for this object, if it is one of the library's internals and so is never recorded. */
  opaqueReason(object: object): string | undefined;
  /** Whether a value is attached to a state that is being sent to clients. */
  isSynced(value: unknown): boolean;
  declaredFields(Class: object): readonly DeclaredField[];
  /** An empty instance of a synced class, made without running its constructor. */
  instantiate(Class: object): object | undefined;
}
