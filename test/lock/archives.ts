// Archives, also such as no tool would write, and a server for them.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { crc32, deflateRawSync, gzipSync } from "node:zlib";
import { packTar } from "modern-tar";
import { onTestFinished } from "vitest";

export const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex");

/** Each file is its text, or `{ link }`. */
export async function tarOf(files) {
  const entries = Object.entries(files).map(([name, body]) =>
    typeof body !== "string"
      ? { header: { name, size: 0, type: "symlink", linkname: body.link } }
      : { header: { name, size: Buffer.byteLength(body) }, body },
  );
  return gzipSync(await packTar(entries));
}

const fields = (...pairs) =>
  Buffer.concat(
    pairs.map(([width, value]) => {
      const bytes = Buffer.alloc(width);
      bytes.writeUIntLE(value, 0, width);
      return bytes;
    }),
  );

/** Each file is its text, `{ link }`, or `{ size }` for one that states a size that is not true. */
export function zipOf(files) {
  const [body, directory] = [[], []];
  for (const [path, file] of Object.entries(files)) {
    const data = Buffer.from(typeof file === "string" ? file : (file.link ?? "Some bytes"));
    const [name, packed] = [Buffer.from(path), deflateRawSync(data)];
    const sizes = fields([4, crc32(data)], [4, packed.length], [4, file.size ?? data.length]);
    const common = [
      fields([2, 20], [2, 0], [2, 8], [4, 0]),
      sizes,
      fields([2, name.length], [2, 0]),
    ];
    const mode = typeof file.link === "string" ? 0o120777 : 0o100644;
    const place = fields([6, 0], [4, mode * 0x10000], [4, Buffer.concat(body).length]);
    directory.push(fields([4, 0x02014b50], [2, 0x314]), ...common, place, name);
    body.push(fields([4, 0x04034b50]), ...common, name, packed);
  }
  const [count, start, list] = [
    Object.keys(files).length,
    Buffer.concat(body),
    Buffer.concat(directory),
  ];
  const end = fields(
    [4, 0x06054b50],
    [4, 0],
    [2, count],
    [2, count],
    [4, list.length],
    [4, start.length],
    [2, 0],
  );
  return Buffer.concat([start, list, end]);
}

/** Serves each path's content, or redirects to its `{ location }`. Yields the server's address. */
export async function served(files) {
  const server = createServer(({ url }, response) => {
    const file = files[url];
    if (file?.location) response.writeHead(302, file).end();
    else response.writeHead(file ? 200 : 404).end(file);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
