import { createHash } from "node:crypto";
import { lstatSync, mkdtempSync, readdirSync, readFileSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { messageOf } from "../../../base/errors.js";
import { isFile } from "../../../base/files.js";
import type { FetchContext } from "../run-program.js";
import { absolute, type Source } from "../source.js";
import { download } from "./download.js";
import { MOST_MEGABYTES, type PluginFile, tooLarge, writeFiles } from "./write-files.js";

const PACKED_MEGABYTES = 100;
/** What macOS adds to an archive. */
const CLUTTER = /(^|\/)(__MACOSX\/|\._|\.DS_Store$)/;
/** A lone folder with such a name is a part of the plugin. Any other is the plugin. */
const PART = /^(\.|(skills|commands|agents|hooks|workflows)$)/;
const [FILE_TYPE, LINK] = [0o170000, 0o120000];

/** Writes the plugin in a zip file or a gzipped tar file to `root`. */
export async function unpackArchive(
  { target, sha256 }: Extract<Source, { kind: "archive" }>,
  root: string,
  { dir, folder, options, signal }: FetchContext,
): Promise<void> {
  const bytes = /^https?:/.test(target)
    ? await download(target, { megabytes: PACKED_MEGABYTES, network: options.network, signal })
    : readPacked(absolute(target, folder));
  const digest = createHash("sha256").update(bytes).digest("hex");
  if (sha256 && sha256.toLowerCase() !== digest) {
    throw new Error(
      `Its archive has the SHA-256 ${digest}, and the marketplace lists ${sha256}. Update the marketplace, or tell its owner.`,
    );
  }
  const unpacked = join(mkdtempSync(join(dir, "archive-")), "files");
  await writeFiles(filesIn(bytes), unpacked);
  const [first = ".", ...others] = readdirSync(unpacked);
  const top = join(unpacked, first);
  const isWrapped = others.length === 0 && !PART.test(first) && lstatSync(top).isDirectory();
  renameSync(isWrapped ? top : unpacked, root);
}

function readPacked(file: string): Buffer {
  if (!isFile(file)) throw new Error(`${file} does not exist. Check the path.`);
  if (statSync(file).size <= PACKED_MEGABYTES * 2 ** 20) return readFileSync(file);
  throw new Error(`${file} is larger than ${PACKED_MEGABYTES} MiB, which is the limit.`);
}

async function* filesIn(bytes: Buffer): AsyncIterable<PluginFile> {
  try {
    const isZip = bytes.toString("latin1", 0, 2) === "PK";
    for await (const file of isZip ? zipFiles(bytes) : tarFiles(bytes)) {
      if (!CLUTTER.test(file.path)) yield file;
    }
  } catch (cause) {
    if (Object(cause).code === "ERR_BUFFER_TOO_LARGE") throw tooLarge();
    throw new Error(`It is not a valid .tgz or .zip file (${messageOf(cause)}).`, { cause });
  }
}

async function* zipFiles(bytes: Buffer): AsyncIterable<PluginFile> {
  const { default: yauzl } = await import("yauzl");
  // It refuses an entry that is larger than it says.
  const zip = await yauzl.fromBufferPromise(bytes);
  for await (const entry of zip.eachEntry()) {
    const { fileName: path, uncompressedSize: size } = entry;
    const mode = entry.externalFileAttributes >>> 16;
    const read = async (): Promise<Buffer> => buffer(await zip.openReadStreamPromise(entry));
    if (!path.endsWith("/")) yield { path, size, mode, isLink: (mode & FILE_TYPE) === LINK, read };
  }
}

async function* tarFiles(bytes: Buffer): AsyncIterable<PluginFile> {
  const { unpackTar } = await import("modern-tar");
  const tar = gunzipSync(bytes, { maxOutputLength: MOST_MEGABYTES * 2 ** 20 });
  const contents = new Map<string, Uint8Array>();
  for (const { header, data = new Uint8Array() } of await unpackTar(tar, { strict: true })) {
    const { name: path, type, mode = 0, linkname = "" } = header;
    if (type === "directory") continue;
    const isLink = type === "symlink";
    // A hard link becomes a copy of an earlier file of the archive.
    const plain = type === "file" ? data : type === "link" && contents.get(linkname);
    const content = isLink ? Buffer.from(linkname) : plain;
    if (!content) throw new Error(`${path} is not a plain file`);
    contents.set(path, content);
    yield { path, size: content.length, mode, isLink, read: () => content };
  }
}
