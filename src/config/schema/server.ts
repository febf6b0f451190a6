import { z } from "zod";
import { words } from "./fields.js";
import { jwt } from "./jwt.js";

export const server = z.strictObject({
  approvers: words.describe(
    "Users who decide others' approvals, under agent.protocols.policy.approvers: others.",
  ),
  jwt: jwt.optional().describe("Lets an identity provider's tokens sign in to tenon serve."),
});
