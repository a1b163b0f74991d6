/** Keeps the most recently used values, within a bound on their bytes. The newest always stays. */
export class LruCache<Key, Value> {
  private readonly values = new Map<Key, Value>();
  private bytes = 0;

  constructor(
    private readonly mostBytes: number,
    private readonly bytesOf: (value: Value) => number,
  ) {}

  get(key: Key): Value | undefined {
    const value = this.values.get(key);
    if (this.values.delete(key)) this.values.set(key, value as Value);
    return value;
  }

  add(key: Key, value: Value): Value {
    this.delete(key);
    this.values.set(key, value);
    this.bytes += this.bytesOf(value);
    for (const oldest of this.values.keys()) {
      if (this.bytes <= this.mostBytes || oldest === key) break;
      this.delete(oldest);
    }
    return value;
  }

  clear(): void {
    this.values.clear();
    this.bytes = 0;
  }

  private delete(key: Key): void {
    if (this.values.has(key)) this.bytes -= this.bytesOf(this.values.get(key) as Value);
    this.values.delete(key);
  }
}
