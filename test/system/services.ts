import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer, type AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { CreateBucketCommand, PutObjectCommand, S3Client } from "@aws-sdk/client-s3";
import { vi } from "vitest";

const LOOPBACK = "127.0.0.1";
const PARTS = ["s3", "master", "volume", "filer"];

function findProgram(name: string, advice: string) {
  const folders = (process.env.PATH ?? "").split(delimiter).filter(Boolean);
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`${name} is not on PATH. Install it, for example: ${advice}`);
  return path;
}

export async function freePorts(count: number) {
  const servers = Array.from({ length: count }, () => createServer().listen(0, LOOPBACK));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Runs a server in a folder of its own, with none of this process's environment, until `ready` passes. */
async function start(
  path: string,
  args: (dir: string) => string[],
  ready: (log: string) => unknown,
) {
  const dir = mkdtempSync(join(tmpdir(), "doover-"));
  const child = spawn(path, args(dir), { cwd: dir, env: { HOME: dir, TMPDIR: dir } });
  const exited = once(child, "exit");
  let log = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (chunk) => (log = (log + chunk).slice(-4000)));
  }
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const stop = async () => {
    process.off("exit", kill);
    kill();
    await exited;
    rmSync(dir, { recursive: true, force: true });
  };
  const running = () => child.exitCode === null && child.signalCode === null;
  try {
    await vi.waitFor(() => running() && ready(log), { timeout: 120_000, interval: 200 });
    if (!running()) throw new Error("it exited");
  } catch (cause) {
    await stop();
    throw new Error(`${path} did not start: ${cause}\n${log}`, { cause });
  }
  return { stop };
}

/** Starts SeaweedFS on loopback, with one bucket. `options` is what an `S3TapeStore` needs. */
export async function startS3() {
  const weed = findProgram("weed", "micromamba create -p DIR -c conda-forge seaweedfs");
  const ports = await freePorts(8);
  const credentials = { accessKeyId: "test-key", secretAccessKey: "test-secret" };
  const endpoint = `http://${LOOPBACK}:${ports[0]}`;
  const options = {
    bucket: "tapes",
    endpoint,
    region: "us-east-1",
    credentials,
    forcePathStyle: true,
  };
  const client = new S3Client({ ...options, requestChecksumCalculation: "WHEN_REQUIRED" });
  const args = (dir: string) => {
    const keys = { accessKey: credentials.accessKeyId, secretKey: credentials.secretAccessKey };
    const identity = {
      name: "test",
      credentials: [keys],
      actions: ["Admin", "Read", "Write", "List"],
    };
    writeFileSync(join(dir, "s3.json"), JSON.stringify({ identities: [identity] }));
    return [
      "server",
      `-dir=${dir}`,
      `-ip=${LOOPBACK}`,
      `-ip.bind=${LOOPBACK}`,
      ...PARTS.flatMap((part, i) => [
        `-${part}.port=${ports[i * 2]}`,
        `-${part}.port.grpc=${ports[i * 2 + 1]}`,
      ]),
      "-master.telemetry=false",
      "-master.peers=none",
      "-master.volumeSizeLimitMB=256",
      "-volume.max=32",
      "-volume.minFreeSpace=64MiB",
      `-filer.localSocket=${join(dir, "filer.sock")}`,
      "-s3",
      "-s3.port.iceberg=0",
      `-s3.config=${join(dir, "s3.json")}`,
      `-s3.localSocket=${join(dir, "s3.sock")}`,
    ];
  };
  const Bucket = options.bucket;
  let made: unknown;
  const server = await start(weed, args, async () => {
    made ??= await client.send(new CreateBucketCommand({ Bucket }));
    // A new cluster takes one write, and then holds up the next until it is 15 s old.
    for (const Key of ["ready/1/a", "ready/2/a", "ready/3/a"]) {
      await client.send(new PutObjectCommand({ Bucket, Key, Body: new Uint8Array(32) }));
    }
  });
  const stop = async () => {
    client.destroy();
    await server.stop();
    // No option moves these sockets.
    for (const [i, part] of PARTS.entries()) {
      rmSync(`/tmp/seaweedfs-${part}-grpc-${ports[i * 2 + 1]}.sock`, { force: true });
    }
  };
  return { options, client, stop };
}

/** Starts Redis on loopback, with nothing kept on disk. */
export async function startRedis() {
  const redis = findProgram("redis-server", "apt-get install redis-server");
  const [port] = await freePorts(1);
  const args = () => [
    "--bind",
    LOOPBACK,
    "--port",
    String(port),
    "--save",
    "",
    "--appendonly",
    "no",
  ];
  const server = await start(redis, args, (log) => {
    if (!log.includes("Ready to accept connections")) throw new Error("it is not ready");
  });
  return { url: `redis://${LOOPBACK}:${port}`, host: LOOPBACK, port, ...server };
}
