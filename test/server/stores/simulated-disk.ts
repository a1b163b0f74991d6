import { dirname } from "node:path";

const failure = (code) => Object.assign(new Error(`${code}: simulated`), { code });

export type Fault = "fail" | "short" | "torn" | "nothing";

/** A disk that knows what a power cut would leave: only synced bytes, under only synced names. */
export class SimulatedDisk {
  operations = 0;
  freeBytes = 2 ** 40;
  touches = 0;
  openFiles = 0;
  private readonly files = new Map<string, { seen: Buffer; safe: Buffer; dirty: Set<number> }>();
  private readonly names = new Set<string>();
  private readonly safeNames = new Set<string>();

  /** `root` is the one folder that exists at first. */
  constructor(
    private readonly root: string,
    private readonly faultAt: (operation: number) => Fault | undefined = () => undefined,
  ) {}

  afterPowerCut(path: string) {
    for (let at = path; at !== this.root; at = dirname(at)) {
      if (!this.safeNames.has(at)) return Buffer.alloc(0);
    }
    return this.files.get(path).safe;
  }

  async mkdir(path) {
    this.step();
    let first;
    for (let at = path; at !== this.root && !this.names.has(at); at = dirname(at)) {
      this.names.add((first = at));
    }
    return first;
  }

  async statfs() {
    this.step();
    return { bavail: this.freeBytes, bsize: 1, blocks: 2 ** 41 };
  }

  async stat(path) {
    if (!this.files.has(path)) throw failure("ENOENT");
    return { size: this.files.get(path).seen.length, mtimeMs: 0, ctimeMs: 0, isFile: () => true };
  }

  async utimes() {
    this.touches++;
  }

  async unlink(path) {
    this.files.delete(path);
  }

  async open(path, flags) {
    this.step();
    if (flags === "wx+") {
      if (this.files.has(path)) throw failure("EEXIST");
      this.files.set(path, { seen: Buffer.alloc(0), safe: Buffer.alloc(0), dirty: new Set() });
      this.names.add(path);
    }
    const file = this.files.get(path);
    this.openFiles++;
    return {
      read: async (bytes, start, length, position) => ({
        bytesRead: file.seen.copy(bytes, start, position, position + length),
      }),
      stat: async () => (this.step(), { size: file.seen.length }),
      write: async (bytes, start, length, position) => {
        const fault = this.faultAt(++this.operations);
        if (fault === "fail") throw failure("EIO");
        const bytesWritten = fault === "nothing" ? 0 : fault ? Math.ceil(length / 2) : length;
        file.seen = Buffer.concat([file.seen], Math.max(file.seen.length, position + bytesWritten));
        file.seen.set(bytes.subarray(start, start + bytesWritten), position);
        for (let i = 0; i < bytesWritten; i++) file.dirty.add(position + i);
        if (fault === "torn") throw failure("ENOSPC");
        return { bytesWritten };
      },
      sync: async () => {
        // As on Linux, a sync that fails forgets its bytes, and the next one succeeds without them.
        const dirty = [...(file?.dirty ?? [])];
        file?.dirty.clear();
        this.step();
        if (file) file.safe = Buffer.concat([file.safe], file.seen.length);
        for (const at of dirty) file.safe[at] = file.seen[at];
        for (const name of this.names) if (dirname(name) === path) this.safeNames.add(name);
      },
      close: async () => {
        this.openFiles--;
        this.step();
      },
    };
  }

  private step() {
    if (this.faultAt(++this.operations)) throw failure("EIO");
  }
}
