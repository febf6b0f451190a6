import { z } from "zod";
import { type ContentPart, content, definePlugin, isContent, type Json } from "../../sdk/index.js";
import { askModel, HOOK_TIMEOUT } from "./ask-model.js";
import { goesToModel, isObject, outputText } from "./text.js";

type Image = Extract<ContentPart, { type: "image" }>;
/** Takes an image's base64, and returns the text that stands in its place. */
type Replace = (data: string) => string;

const DATA_URL = /data:image\/(?:png|jpe?g|gif|webp);base64,(?=[\w+/-])/;

/** The first and last bytes, in hex. One broken image would spoil every later request. */
const KINDS = {
  "image/png": /^89504e47.* .*49454e44ae426082/,
  "image/jpeg": /^ffd8ff.* .*ffd9/,
  "image/gif": /^47494638.* .*3b$/,
  "image/webp": /^52494646.{8}57454250/,
};

const DESCRIBE = "Describe this image for someone who cannot see it. Quote any text in it.";

export default definePlugin(
  {
    name: "image_injection",
    version: "1.0.0",
    description: "Shows the model the images in tool results, or describes them to it",
    permissions: ["model"],
    before: ["tool_response_summarizer"],
    hookTimeout: HOOK_TIMEOUT,
    config: z.strictObject({
      multimodal: z.boolean().default(true),
      max_bytes: z.int().min(1).default(3_750_000),
      max_images: z.int().min(1).default(8),
    }),
  },
  (ctx) => {
    const { multimodal, max_bytes, max_images } = ctx.config;

    async function describe({ mediaType, data }: Image, index: number): Promise<string> {
      const image = { type: "file", mediaType, data } as const;
      const { text } = await askModel(ctx, {
        role: "image",
        messages: [{ role: "user", content: [{ type: "text", text: DESCRIBE }, image] }],
      });
      return `Image ${index + 1}: ${text ?? "it could not be described."}`;
    }

    return {
      hooks: {
        async afterTool(input) {
          const { result, plugin } = input;
          // The text of a file must stay as it is, or the agent could not edit it.
          const isFileText = plugin === "file_ops" && !isContent(result.output);
          if (!goesToModel(input) || isFileText || plugin === "tool_response_summarizer") return;

          const images: Image[] = [];
          let found = 0;
          const rest = withoutImages(result.output, (data) => {
            found++;
            const bytes = Buffer.from(data, "base64");
            const mediaType = kindOf(bytes);
            if (!mediaType) return "[image left out: not a whole PNG, JPEG, GIF or WebP]";
            if (bytes.length > max_bytes) return `[image left out: over ${max_bytes} bytes]`;
            if (images.length === max_images) return `[image left out: over ${max_images} images]`;
            images.push({ type: "image", mediaType, data: bytes.toString("base64") });
            return `[image ${images.length}]`;
          });
          if (found === 0) return;
          if (images.length === 0) return { result: { ...result, output: rest } };

          // An error result can carry no image.
          const show = multimodal && !result.isError;
          const parts = show ? images : await Promise.all(images.map(describe));
          const output = content([outputText(rest), ...parts]);
          return { result: { ...result, output: show ? output : outputText(output) } };
        },
      },
    };
  },
);

/** Finds Tenon's and MCP's image parts, and data URLs, at any depth. */
function withoutImages(value: Json, replace: Replace): Json {
  if (typeof value === "string") return withoutDataUrls(value, replace);
  if (Array.isArray(value)) return value.map((item) => withoutImages(item, replace));
  if (!isObject(value)) return value;
  if (value.type === "image" && typeof value.data === "string") {
    return { type: "text", text: replace(value.data.replace(/^data:[^,]*,/, "")) };
  }
  const entries = Object.entries(value).map(([key, item]) => [key, withoutImages(item, replace)]);
  return Object.fromEntries(entries);
}

/** Searches for the end of each, since a pattern that repeats over megabytes can overflow the stack. */
function withoutDataUrls(text: string, replace: Replace): string {
  const [before = "", ...pieces] = text.split(DATA_URL);
  const replaced = pieces.map((piece) => {
    const end = piece.search(/[^\w+/-]|$/);
    return replace(piece.slice(0, end)) + piece.slice(end).replace(/^=+/, "");
  });
  return before + replaced.join("");
}

function kindOf(bytes: Buffer): string | undefined {
  const ends = `${bytes.subarray(0, 12).toString("hex")} ${bytes.subarray(-32).toString("hex")}`;
  const kind = Object.entries(KINDS).find(([, pattern]) => pattern.test(ends))?.[0];
  // WebP has no mark at its end, but gives its length.
  return kind === "image/webp" && bytes.readUInt32LE(4) + 8 > bytes.length ? undefined : kind;
}
