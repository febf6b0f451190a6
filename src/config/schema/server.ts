import { z } from "zod";
import { words } from "./fields.js";

export const server = z.strictObject({
  approvers: words.describe(
    "Users who decide others' approvals, under agent.protocols.policy.approvers: others.",
  ),
});
