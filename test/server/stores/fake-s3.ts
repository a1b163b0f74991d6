const refusal = (status, message) =>
  Object.assign(new Error(message), { $metadata: { httpStatusCode: status } });

/** Stands in for an S3Client, with small pages and with faults on demand. */
export class FakeS3 {
  readonly objects = new Map<string, { bytes: Buffer; at: Date }>();
  readonly uploads = new Map<string, Buffer[]>();
  readonly log: string[] = [];
  /** Fails a request before it has any effect, after it has, or with an HTTP status. */
  fault: (count: number) => "before" | "after" | number | undefined = () => undefined;

  async send(command) {
    const name = command.constructor.name.replace("Command", "");
    const fault = this.fault(this.log.push(name));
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
    const Contents = keys.slice(0, 3).map((Key) => {
      const { bytes, at } = this.objects.get(Key);
      return { Key, Size: bytes.length, LastModified: at, ETag: bytes.toString("hex", 0, 99) };
    });
    return { Contents, IsTruncated: keys.length > 3, NextContinuationToken: keys[2] };
  }

  GetObject({ Key, Range }) {
    if (!this.objects.has(Key)) throw refusal(404, "NoSuchKey");
    const [from, to] = Range.match(/\d+/g).map(Number);
    const bytes = this.objects.get(Key).bytes.subarray(from, to + 1);
    return { Body: { transformToByteArray: async () => bytes } };
  }

  PutObject({ Key, Body, IfNoneMatch = undefined }) {
    if (IfNoneMatch && this.objects.has(Key)) throw refusal(412, "PreconditionFailed");
    this.objects.set(Key, { bytes: Buffer.from(Body), at: new Date() });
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
