import { z } from "zod";
import { word } from "./fields.js";

/** Whoever can change the keys on their way can sign in as anyone. */
const keysAddress = z.string().refine((text) => {
  if (text.includes("${")) return true;
  if (!URL.canParse(text)) return false;
  const { protocol, hostname } = new URL(text);
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
  return protocol === "https:" || (protocol === "http:" && isLoopback);
}, "must be a URL that starts with https://, or with http:// on this computer.");

export const jwt = z.strictObject({
  jwks_url: keysAddress.describe("Where the identity provider lists its public keys."),
  issuer: word.describe("What a token's iss must be, exactly."),
  audience: word.describe("What a token's aud must hold."),
  role_claim: word
    .optional()
    .describe('The claim that may hold "approver" or "operator". Without it, all are users.'),
});
