import { resolve } from "node:path";
import { z } from "zod";
import { FileTapeStore } from "../../stores/file.js";
import type { Retention } from "../../stores/retention.js";
import { S3TapeStore } from "../../stores/s3.js";
import type { TapeStore } from "../../stores/store.js";
import { tableOf } from "./options.js";

export interface StoreConfig {
  dir?: string;
  minFreeBytes?: number;
  bucket?: string;
  spoolDir?: string | false;
  retention?: Retention;
}

const text = z.string().min(1, "expected a name").optional();
const amount = z.number().positive().optional();
const S3_ONLY = {
  bucket: text,
  prefix: z.string().optional(),
  region: text,
  endpoint: text,
  forcePathStyle: z.boolean().optional(),
  spoolDir: z.union([z.string().min(1), z.literal(false)], "expected a folder or false").optional(),
};

/** A folder, as text or as `dir`, or a bucket. Credentials do not belong in the file. */
export const STORE_SCHEMA = tableOf(
  {
    dir: text,
    minFreeBytes: z.number().min(0).optional(),
    ...S3_ONLY,
    retention: tableOf({ maxAgeDays: amount, maxBytes: amount }, (value) => value).optional(),
  },
  (value) => (typeof value === "string" ? { dir: value } : value),
  "expected a folder, or a table with `dir` or `bucket`",
).refine(
  (store) =>
    store.bucket === undefined
      ? store.dir !== undefined && !Object.keys(S3_ONLY).some((key) => key in store)
      : store.dir === undefined && store.minFreeBytes === undefined,
  `expected either dir, with minFreeBytes, or ${Object.keys(S3_ONLY).join(", ")}`,
);

/** Every room reads the file anew, and those that name one store must share it. */
const stores = new Map<string, TapeStore>();

/** Folders are relative to `base`, the folder of the file. */
export function storeFrom(config: StoreConfig, base: string): TapeStore {
  const { dir = "", bucket, spoolDir, ...rest } = config;
  const key = JSON.stringify([base, config]);
  const store =
    stores.get(key) ??
    (bucket === undefined
      ? new FileTapeStore(resolve(base, dir), rest)
      : new S3TapeStore({ ...rest, bucket, spoolDir: spoolDir && resolve(base, spoolDir) }));
  stores.set(key, store);
  return store;
}

/** Rooms share it, and so what it has read of its index. */
export const defaultStore = (): TapeStore => storeFrom({ dir: "tapes" }, process.cwd());
