import { INDEX_FOLDER, type IndexFolder } from "../catalog/index-folder.js";
import type { Bucket } from "./bucket.js";

const FOLDER = `${INDEX_FOLDER}/`;

export function bucketIndexFolder(bucket: Bucket): IndexFolder {
  return {
    names: async () => (await bucket.list(FOLDER)).map(({ name }) => name.slice(FOLDER.length)),
    read: (name) => bucket.getWhole(FOLDER + name),
    write: async (name, bytes) => void (await bucket.put(FOLDER + name, bytes)),
    remove: (name) => bucket.delete(FOLDER + name),
  };
}
