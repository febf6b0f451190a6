import { open, stat } from "node:fs/promises";
import { z } from "zod";
import { ConfigurationError } from "../../../../sdk/index.js";
import { fromBfloat16, fromHalf } from "./numbers.js";

const WIDTH = { BF16: 2, F16: 2, F32: 4 };
const LARGEST_HEADER = 100_000_000;

const entrySchema = z.object({
  dtype: z.enum(["BF16", "F16", "F32"]),
  shape: z.array(z.int().positive()).min(1).max(2),
  data_offsets: z.tuple([z.int().nonnegative(), z.int()]),
});

export interface StoredTensor {
  name: string;
  shape: number[];
  length: number;
  read(start: number, count: number): Promise<Float32Array>;
}

/** The file is the length of a JSON header, that header, and then the tensors' bytes. */
export async function listTensors(path: string, unused?: RegExp): Promise<StoredTensor[]> {
  try {
    const headerSize = Number(new DataView(await readBytes(path, 0, 8)).getBigUint64(0, true));
    if (headerSize > LARGEST_HEADER) throw new Error("The header is too long.");
    const header = JSON.parse(Buffer.from(await readBytes(path, 8, headerSize)).toString());
    const { size } = await stat(path);
    return Object.keys(header)
      .filter((name) => name !== "__metadata__" && !unused?.test(name))
      .map((name) => {
        const { dtype, shape, data_offsets } = entrySchema.parse(header[name]);
        const offset = 8 + headerSize + data_offsets[0];
        const length = shape.reduce((product, side) => product * side);
        const width = WIDTH[dtype];
        if (data_offsets[1] - data_offsets[0] !== length * width)
          throw new Error(`The offsets of ${name} do not fit its shape.`);
        if (offset + length * width > size) throw new Error("The file is cut short.");
        const read: StoredTensor["read"] = async (start, count) =>
          decode(dtype, await readBytes(path, offset + start * width, count * width));
        return { name, shape, length, read };
      });
  } catch (cause) {
    throw new ConfigurationError(
      `${path} is not a whole safetensors file of floating-point weights. ` +
        "Copy it again, or name a GGUF file.",
      { cause },
    );
  }
}

function decode(dtype: keyof typeof WIDTH, bytes: ArrayBuffer): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  if (dtype === "BF16") return fromBfloat16(new Uint16Array(bytes));
  return new Float32Array(new Uint16Array(bytes)).map(fromHalf);
}

async function readBytes(path: string, position: number, length: number): Promise<ArrayBuffer> {
  const file = await open(path);
  try {
    const bytes = new Uint8Array(length);
    const { bytesRead } = await file.read(bytes, 0, length, position);
    if (bytesRead < length) throw new Error(`${path} is cut short.`);
    return bytes.buffer;
  } finally {
    await file.close();
  }
}
