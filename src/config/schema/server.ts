import { z } from "zod";

export const server = z.strictObject({});
