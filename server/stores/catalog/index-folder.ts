/** Where a store keeps its index: small files. */
export interface IndexFolder {
  names(): Promise<string[]>;
  /** Undefined if it is not there. */
  read(name: string): Promise<Uint8Array | undefined>;
  write(name: string, bytes: Uint8Array): Promise<void>;
  /** A cheaper `write` over a file that is there. It may be seen half done, and may leave old bytes at the end. */
  overwrite?(name: string, bytes: Uint8Array): Promise<void>;
  remove(name: string): Promise<void>;
}

/** Its name within a store's folder or prefix. No tape's id starts with a dot. */
export const INDEX_FOLDER = ".doover-index";

export function memoryIndexFolder(): IndexFolder {
  const files = new Map<string, Uint8Array>();
  return {
    names: async () => [...files.keys()],
    read: async (name) => files.get(name),
    write: async (name, bytes) => void files.set(name, bytes),
    remove: async (name) => void files.delete(name),
  };
}
