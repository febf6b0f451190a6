// An image or a PDF that the model cannot take is replaced by a note, so that the model knows of it.
import type { LanguageModelV3TextPart } from "@ai-sdk/provider";
import { isAttached, PDF } from "../../../log/files.js";
import { type ImageHeader, readImageHeader } from "./image-header.js";
import { type PartOf, type Turn, textPart, withContent } from "./parts.js";
import type { Rules } from "./rules.js";

/** A part of a user's message or of a tool's result. Here a PDF counts as one too. */
interface Image {
  type: string;
  mediaType: string;
  data: string;
  filename?: string;
}

const headers = new WeakMap<Image, ImageHeader | undefined>();

/** The message without the images that are unfit in themselves, and with the true type of the rest. */
export function fitImages(turn: Turn, rules: Rules): Turn {
  const fitted = mapImages(turn, (image) => {
    const header = headerOf(image);
    const mediaType = header?.mediaType ?? image.mediaType;
    const fault = isPdf(image)
      ? faultOfPdf(lengthOf(image), rules)
      : faultOf(mediaType, lengthOf(image), header, rules);
    if (fault) return note(image, fault);
    return mediaType === image.mediaType ? image : { ...image, mediaType };
  });
  if (fitted.role !== "user") return fitted;
  const content = fitted.content.flatMap((part): PartOf<"user">[] => {
    if (!isPdf(part)) return [part];
    // OpenAI tells a file's type by the end of its name.
    if (!rules.labelsPdfs && /\.pdf$/.test(part.filename ?? ".pdf")) return [part];
    const { filename, ...unnamed } = part;
    return [textPart(`[The PDF${filename ? ` ${filename}` : ""}:]`), unnamed];
  });
  return withContent(fitted, content);
}

function faultOfPdf(length: number, rules: Rules): string | undefined {
  const most = Math.min(rules.pdfBytes ?? Infinity, rules.mostImageBytes);
  if (!(rules.pdfs ?? rules.images)) return "this model cannot read PDFs";
  return length > most ? tooLarge(length, most) : undefined;
}

function tooLarge(length: number, most: number): string {
  const megabytes = (base64: number): string => `${(base64 * 0.75e-6).toFixed(1)} MB`;
  return `it has ${megabytes(length)}, and this model takes ${megabytes(most)}`;
}

function faultOf(
  mediaType: string,
  length: number,
  header: ImageHeader | undefined,
  rules: Rules,
): string | undefined {
  const { imageTypes, imageSide = Infinity, imagePixels = Infinity } = rules;
  const { width = 0, height = 0 } = header ?? {};
  const mostBytes = Math.min(rules.imageBytes ?? Infinity, rules.mostImageBytes);
  if (!rules.images) return "this model reads only text";
  if (length === 0) return "it is empty";
  if (imageTypes && !imageTypes.includes(mediaType)) {
    return `it is ${mediaType}, and this model takes ${imageTypes.join(", ")}`;
  }
  if (length > mostBytes) return `${tooLarge(length, mostBytes)}. Scale it down`;
  if (Math.max(width, height) > imageSide || width * height > imagePixels) {
    return `${width} by ${height} pixels is too large for this model. Scale it down`;
  }
  return undefined;
}

/**
 * Leaves out the oldest images when there are too many, by changing `turns`. That spoils the
 * service's cache, so half the allowance is freed at once, of those that the model has seen.
 */
export class ImageAllowance {
  private readonly shown: { image: Image; at: number }[] = [];

  constructor(
    private readonly turns: Turn[],
    private readonly rules: Rules,
  ) {}

  /** Takes in the images of the messages from `start` on, which the model has yet to see. */
  admit(start: number): void {
    const { turns, shown } = this;
    while ((shown.at(-1)?.at ?? -1) >= start) shown.pop();
    const seen = shown.length;
    for (const [offset, turn] of turns.slice(start).entries()) {
      mapImages(turn, (image) => {
        shown.push({ image, at: start + offset });
        return image;
      });
    }
    if (shown.length === seen || this.fit(1)) return;
    for (let dropped = 0; !this.fit(dropped < seen ? 0.5 : 1); dropped++) this.dropOldest();
  }

  private fit(share: number): boolean {
    const {
      mostImages = Infinity,
      mostPdfs = Infinity,
      mostImageBytes,
      mostWithLargeImage,
    } = this.rules;
    const all = this.shown.map(({ image }) => image);
    const bytes = all.reduce((sum, image) => sum + lengthOf(image), 0);
    const images = all.filter((image) => !isPdf(image));
    if (all.length - images.length > mostPdfs * share) return false;
    const hasLarge =
      mostWithLargeImage && images.some((image) => sideOf(image) > mostWithLargeImage.side);
    const most = hasLarge ? mostWithLargeImage.count : mostImages;
    return images.length <= most * share && bytes <= mostImageBytes * share;
  }

  private dropOldest(): void {
    const { at } = this.shown.shift() as { at: number };
    let count = 0;
    const without = mapImages(this.turns[at] as Turn, (image) =>
      count++ === 0
        ? note(image, "this model takes only so many, and this is one of the oldest")
        : image,
    );
    this.turns[at] = Object.freeze(without);
  }
}

function note(image: Image, why: string): LanguageModelV3TextPart {
  const name = image.filename ? ` (${image.filename})` : "";
  return textPart(`[${isPdf(image) ? "A PDF" : "An image"}${name} was left out: ${why}.]`);
}

/** As base64. */
function lengthOf(image: Image): number {
  return isAttached(image) ? Math.ceil(image.size / 3) * 4 : image.data.length;
}

function headerOf(image: Image): ImageHeader | undefined {
  if (isPdf(image)) return undefined;
  if (isAttached(image)) {
    const { mediaType, width = 0, height = 0 } = image;
    return { mediaType, width, height };
  }
  if (!headers.has(image)) headers.set(image, readImageHeader(Buffer.from(image.data, "base64")));
  return headers.get(image);
}

function sideOf(image: Image): number {
  const { width = 0, height = 0 } = headerOf(image) ?? {};
  return Math.max(width, height);
}

export function isImage(part: object): part is Image {
  const { type, mediaType, data } = part as Partial<Image>;
  return typeof data === "string" && (type === "image-data" || /^image\//.test(mediaType ?? ""));
}

function isPdf(part: object): part is Image & { type: "file" } {
  const { type, mediaType, data } = part as Partial<Image>;
  return type === "file" && mediaType === PDF && typeof data === "string";
}

function mapImages(turn: Turn, change: (image: Image) => Image | LanguageModelV3TextPart): Turn {
  const visit = <Part extends object>(part: Part): Part =>
    (isImage(part) || isPdf(part) ? change(part) : part) as Part;
  if (turn.role === "assistant") return turn;
  if (turn.role === "user") return withContent(turn, turn.content.map(visit));
  const results = turn.content.map((part) => {
    if (part.type !== "tool-result" || part.output.type !== "content") return part;
    const before = part.output.value;
    const value = before.map(visit);
    return value.every((item, i) => item === before[i])
      ? part
      : { ...part, output: { ...part.output, value } };
  });
  return withContent(turn, results);
}
