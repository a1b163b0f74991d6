import type { CatalogOptions } from "../catalog/shelf.js";
import type { Retention } from "../retention.js";

export interface S3TapeStoreOptions extends CatalogOptions {
  bucket: string;
  /** The folder within the bucket, such as `"tapes/eu"`. */
  prefix?: string;
  /** These four go to the `S3Client`, which finds what is left out in the usual places. */
  region?: string;
  endpoint?: string;
  credentials?: { accessKeyId: string; secretAccessKey: string; sessionToken?: string };
  /** Default: true when there is an `endpoint`. */
  forcePathStyle?: boolean;
  /** An `S3Client` of your own, in place of those four. */
  client?: { send(...args: never[]): unknown };
  /** Where bytes wait on disk through an outage, or false for memory only. Default: `tapes/.spool`. */
  spoolDir?: string | false;
  /** When to delete old tapes. By default, never. */
  retention?: Retention;
}
