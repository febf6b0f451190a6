// Images for tests to send, and what a service can tell from the bytes of one.
import { crc32, deflateSync } from "node:zlib";

const PNG_START = "\x89PNG\r\n\x1a\n";

function number(value: number) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(name: string, data: Buffer) {
  const body = Buffer.concat([Buffer.from(name), data]);
  return [number(data.length), body, number(crc32(body))];
}

/** A black PNG in base64. With `stored` it is not compressed, and takes a byte for each pixel. */
export function png(width: number, height: number, { stored = false } = {}) {
  const header = Buffer.concat([number(width), number(height), Buffer.from([8, 0, 0, 0, 0])]);
  const rows = deflateSync(Buffer.alloc((width + 1) * height), { level: stored ? 0 : 1 });
  return Buffer.concat([
    Buffer.from(PNG_START, "latin1"),
    ...chunk("IHDR", header),
    ...chunk("IDAT", rows),
    ...chunk("IEND", Buffer.alloc(0)),
  ]).toString("base64");
}

/** One pixel each. */
export const GIF = "R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs=";
export const WEBP = "UklGRhoAAABXRUJQVlA4TA0AAAAvAAAAEAcQERGIiP4HAA==";

/** Nothing for bytes that are no image, or a PNG that is cut short. Only a PNG is measured. */
export function decode(base64: string) {
  const bytes = Buffer.from(base64, "base64");
  const start = bytes.toString("latin1", 0, 12);
  const unmeasured = { width: 1, height: 1 };
  if (start.startsWith("\xff\xd8\xff")) return { type: "image/jpeg", ...unmeasured };
  if (start.startsWith("GIF8")) return { type: "image/gif", ...unmeasured };
  if (start.startsWith("RIFF") && start.endsWith("WEBP")) {
    return { type: "image/webp", ...unmeasured };
  }
  if (!start.startsWith(PNG_START) || !bytes.includes("IEND", -12)) return undefined;
  return { type: "image/png", width: bytes.readUInt32BE(16), height: bytes.readUInt32BE(20) };
}

/** The base64 of a `data:` URL. */
export const dataOf = (url: string) => url.slice(url.indexOf(",") + 1);

/** A PDF of one page that shows `words`, in base64. It has no table of offsets. */
export function pdf(words: string) {
  const drawing = `BT /F1 12 Tf 20 50 Td (${words}) Tj ET`;
  const font = "<< /F1 << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >>";
  const objects = [
    "<< /Type /Catalog /Pages 2 0 R >>",
    "<< /Type /Pages /Kids [3 0 R] /Count 1 /MediaBox [0 0 200 100] >>",
    `<< /Type /Page /Parent 2 0 R /Contents 4 0 R /Resources << /Font ${font} >> >>`,
    `<< /Length ${drawing.length} >>\nstream\n${drawing}\nendstream`,
  ].map((body, index) => `${index + 1} 0 obj\n${body}\nendobj\n`);
  return btoa(`%PDF-1.4\n${objects.join("")}trailer\n<< /Root 1 0 R >>\n%%EOF\n`);
}
