import { crc32 } from "node:zlib";

const refusal = (status, message) =>
  Object.assign(new Error(message), { $metadata: { httpStatusCode: status } });

/** Stands in for an S3Client, with small pages and with faults on demand. */
export class FakeS3 {
  readonly objects = new Map<string, { bytes: Buffer; at: Date; metadata?: object }>();
  readonly uploads = new Map<string, Buffer[]>();
  readonly log: string[] = [];
  /** The key of each object that was read, and how many of its bytes. */
  readonly reads: [string, number][] = [];
  pageSize = 3;
  /** Fails a request before it has any effect, after it has, or with an HTTP status. */
  fault: (count: number, name: string, input) => "before" | "after" | number | undefined = () =>
    undefined;

  async send(command) {
    const name = command.constructor.name.replace("Command", "");
    const fault = this.fault(this.log.push(name), name, command.input);
    if (typeof fault === "number") throw refusal(fault, "Access Denied");
    if (fault === "before") throw new Error("connection refused");
    const result = this[name](command.input);
    if (fault === "after") throw new Error("connection reset");
    return result;
  }

  ListObjectsV2({ Prefix, ContinuationToken = "" }) {
    const keys = [...this.objects.keys()]
      .filter((key) => key.startsWith(Prefix) && key > ContinuationToken)
      .filter((key) => !key.includes("/", Prefix.length))
      .sort();
    const Contents = keys.slice(0, this.pageSize).map((Key) => {
      const { bytes, at } = this.objects.get(Key);
      return { Key, Size: bytes.length, LastModified: at, ETag: String(crc32(bytes)) };
    });
    return {
      Contents,
      IsTruncated: keys.length > this.pageSize,
      NextContinuationToken: Contents.at(-1)?.Key,
    };
  }

  HeadObject({ Key }) {
    if (!this.objects.has(Key)) throw refusal(404, "NotFound");
    return { Metadata: this.objects.get(Key).metadata };
  }

  GetObject({ Key, Range = `0-${2 ** 40}` }) {
    if (!this.objects.has(Key)) throw refusal(404, "NoSuchKey");
    const [from, to] = Range.match(/\d+/g).map(Number);
    const bytes = this.objects.get(Key).bytes.subarray(from, to + 1);
    this.reads.push([Key, bytes.length]);
    return { Body: { transformToByteArray: async () => bytes } };
  }

  PutObject({ Key, Body, IfNoneMatch = undefined, Metadata = undefined }) {
    if (IfNoneMatch && this.objects.has(Key)) throw refusal(412, "PreconditionFailed");
    this.objects.set(Key, { bytes: Buffer.from(Body), at: new Date(), metadata: Metadata });
  }

  DeleteObject({ Key }) {
    this.objects.delete(Key);
  }

  CreateMultipartUpload({ Key }) {
    this.uploads.set(Key, []);
    return { UploadId: Key };
  }

  UploadPart({ UploadId, PartNumber, Body }) {
    this.uploads.get(UploadId)[PartNumber - 1] = Buffer.from(Body);
    return { ETag: String(PartNumber) };
  }

  CompleteMultipartUpload({ Key, UploadId }) {
    this.PutObject({ Key, Body: Buffer.concat(this.uploads.get(UploadId)) });
    this.uploads.delete(UploadId);
  }

  AbortMultipartUpload({ UploadId }) {
    this.uploads.delete(UploadId);
  }
}
