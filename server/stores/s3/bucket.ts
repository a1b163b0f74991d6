import type { S3Client } from "@aws-sdk/client-s3";
import { DoOverError, messageOf } from "../../../shared/errors.js";
import type { ByteSource } from "../../../shared/platform.js";
import type { S3TapeStoreOptions } from "./options.js";

type Sdk = typeof import("@aws-sdk/client-s3");
type Request<T> = (sdk: Sdk, client: S3Client, options: { abortSignal: AbortSignal }) => Promise<T>;

/** A request, with the SDK's own retries, gets this long, and a millisecond more for each 100 bytes. */
const DEADLINE_MS = 5000;
/** S3 takes up to 10,000 pieces of one object, each of at least 5 MiB. */
const UPLOAD_BYTES = 8 * 1024 * 1024;
const MOST_UPLOADS = 10_000;

/** An object, named without the store's prefix. */
export interface Listed {
  name: string;
  size: number;
  writtenAt: number;
  etag: string;
}

/** The HTTP status that S3 answered a failed request with, if it answered. */
export function statusOf(error: unknown): number | undefined {
  const { cause } = error as { cause?: { $metadata?: { httpStatusCode?: number } } };
  return cause?.$metadata?.httpStatusCode;
}

/** S3 gave no answer, or one that asks for patience. Any other failure is a refusal, such as of a wrong key. */
export function isOutage(error: unknown): boolean {
  const status = statusOf(error) ?? 500;
  return status < 300 || status >= 500 || status === 429;
}

/** A handler for `catch` that passes over a missing object. */
function ifMissing(error: unknown): undefined {
  if (statusOf(error) !== 404) throw error;
  return undefined;
}

interface PutOptions {
  /** S3 then refuses with status 412 or 409, rather than replace an object. */
  onlyNew?: boolean;
  metadata?: Record<string, string>;
}

async function loadSdk(): Promise<Sdk> {
  try {
    return await import("@aws-sdk/client-s3");
  } catch (cause) {
    const message = "S3TapeStore cannot load its SDK. Run: npm install @aws-sdk/client-s3";
    throw new DoOverError("unsupported", message, { cause });
  }
}

/** The requests that the store makes. The SDK is an optional peer, and is loaded by the first. */
export class Bucket {
  readonly url: string;
  /** False once the server has said that it does not implement `If-None-Match`. */
  putsOnlyNew = true;
  private deletesVersions = true;
  private readonly Bucket: string;
  private readonly prefix: string;
  private client: S3Client | undefined;

  constructor(private readonly options: S3TapeStoreOptions) {
    this.Bucket = options.bucket;
    this.prefix = (options.prefix ?? "").replace(/^\/+|\/+$/g, "").replace(/.+/s, "$&/");
    this.url = `s3://${this.Bucket}/${this.prefix}`;
    this.client = options.client as S3Client | undefined;
  }

  /** Every object whose name starts so, page by page, without those in deeper folders. */
  async list(start = ""): Promise<Listed[]> {
    const { Bucket, prefix } = this;
    // A directory bucket, which Amazon names so, lists only whole folders.
    const asked = Bucket.endsWith("--x-s3") ? start.replace(/[^/]*$/, "") : start;
    const found: Listed[] = [];
    let ContinuationToken: string | undefined;
    do {
      const input = { Bucket, Prefix: prefix + asked, Delimiter: "/", ContinuationToken };
      const page = await this.request("list", start, 1e6, (sdk, client, options) =>
        client.send(new sdk.ListObjectsV2Command(input), options),
      );
      for (const { Key = "", Size = 0, LastModified, ETag = "" } of page.Contents ?? []) {
        if (!Key.startsWith(prefix + start)) continue;
        const writtenAt = LastModified?.getTime() ?? Date.now();
        found.push({ name: Key.slice(prefix.length), size: Size, writtenAt, etag: ETag });
      }
      ContinuationToken = page.IsTruncated ? page.NextContinuationToken : undefined;
    } while (ContinuationToken);
    return found;
  }

  get(name: string, offset: number, length: number): Promise<Uint8Array> {
    const input = { ...this.place(name), Range: `bytes=${offset}-${offset + length - 1}` };
    return this.request("read", name, length, async (sdk, client, options) => {
      const { Body } = await client.send(new sdk.GetObjectCommand(input), options);
      const bytes = await Body?.transformToByteArray();
      if (bytes?.length !== length)
        throw new Error(`it sent ${bytes?.length} bytes, not ${length}`);
      return bytes;
    });
  }

  /** A small object, or undefined if it is not there. */
  getWhole(name: string): Promise<Uint8Array | undefined> {
    return this.request("read", name, 1e6, async (sdk, client, options) => {
      const { Body } = await client.send(new sdk.GetObjectCommand(this.place(name)), options);
      return Body?.transformToByteArray();
    }).catch(ifMissing);
  }

  /** Undefined if the object is not there. */
  metadata(name: string): Promise<Record<string, string> | undefined> {
    return this.request("read", name, 0, async (sdk, client, options) => {
      const head = await client.send(new sdk.HeadObjectCommand(this.place(name)), options);
      return head.Metadata ?? {};
    }).catch(ifMissing);
  }

  /** Resolves with the version that it made, in a bucket that keeps versions. */
  async put(
    name: string,
    Body: Uint8Array,
    { onlyNew, metadata }: PutOptions = {},
  ): Promise<string | undefined> {
    const IfNoneMatch = onlyNew ? "*" : undefined;
    const input = { ...this.place(name), Body, IfNoneMatch, Metadata: metadata };
    const put = await this.request("write", name, Body.length, (sdk, client, options) =>
      client.send(new sdk.PutObjectCommand(input), options),
    );
    return put?.VersionId;
  }

  /** Writes an object of any size in bounded memory. It appears whole or not at all. */
  async upload(name: string, source: ByteSource): Promise<void> {
    const { size } = source;
    if (size <= UPLOAD_BYTES) return void (await this.put(name, await source.read(0, size)));
    const { UploadId } = await this.request("write", name, 0, (sdk, client, options) =>
      client.send(new sdk.CreateMultipartUploadCommand(this.place(name)), options),
    );
    const upload = { ...this.place(name), UploadId };
    const step = Math.max(UPLOAD_BYTES, Math.ceil(size / MOST_UPLOADS));
    const Parts: { PartNumber: number; ETag?: string }[] = [];
    try {
      for (let offset = 0, PartNumber = 1; offset < size; offset += step, PartNumber++) {
        const Body = await source.read(offset, Math.min(step, size - offset));
        const { ETag } = await this.request("write", name, step, (sdk, client, options) =>
          client.send(new sdk.UploadPartCommand({ ...upload, PartNumber, Body }), options),
        );
        Parts.push({ PartNumber, ETag });
      }
      const whole = { ...upload, MultipartUpload: { Parts } };
      await this.request("write", name, step, (sdk, client, options) =>
        client.send(new sdk.CompleteMultipartUploadCommand(whole), options),
      );
    } catch (error) {
      await this.request("write", name, 0, (sdk, client, options) =>
        client.send(new sdk.AbortMultipartUploadCommand(upload), options),
      ).catch(() => undefined);
      throw error;
    }
  }

  /** With a version, it is deleted for good if that is allowed. Otherwise a bucket with versions only hides it. */
  async delete(name: string, version?: string): Promise<void> {
    const VersionId = this.deletesVersions ? version : undefined;
    try {
      await this.request("delete", name, 0, (sdk, client, options) =>
        client.send(new sdk.DeleteObjectCommand({ ...this.place(name), VersionId }), options),
      );
    } catch (error) {
      if (VersionId === undefined || isOutage(error)) throw error;
      this.deletesVersions = false;
      await this.delete(name);
    }
  }

  private place(name: string): { Bucket: string; Key: string } {
    return { Bucket: this.Bucket, Key: this.prefix + name };
  }

  private async request<T>(
    verb: string,
    name: string,
    bytes: number,
    send: Request<T>,
  ): Promise<T> {
    const sdk = await loadSdk();
    const { region, endpoint, credentials, forcePathStyle = endpoint !== undefined } = this.options;
    this.client ??= new sdk.S3Client({
      region: region ?? (endpoint && (process.env.AWS_REGION || "us-east-1")),
      endpoint,
      credentials,
      forcePathStyle,
      // Many servers other than Amazon's refuse the SDK's newer checksums. Records carry their own.
      requestChecksumCalculation: "WHEN_REQUIRED",
      responseChecksumValidation: "WHEN_REQUIRED",
    });
    const deadlineMs = DEADLINE_MS + Math.ceil(bytes / 100);
    const abort = new AbortController();
    const timer = setTimeout(() => abort.abort(), deadlineMs).unref();
    try {
      return await send(sdk, this.client, { abortSignal: abort.signal });
    } catch (cause) {
      const said = messageOf(cause) || (cause as NodeJS.ErrnoException).code;
      const reason = abort.signal.aborted ? `no answer in ${deadlineMs} ms` : said;
      throw new DoOverError("store_failed", `Cannot ${verb} ${this.url}${name}: ${reason}`, {
        cause,
      });
    } finally {
      clearTimeout(timer);
    }
  }
}
