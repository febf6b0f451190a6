import { definePlugin, defineTool } from "tenon-agent";
import { z } from "zod";
import { ordersOf, payRefund, refusal } from "./shop.js";

export const listOrders = defineTool({
  name: "list_orders",
  description: "List the customer's orders, with their prices in dollars",
  permissions: [],
  run: (_, call) => ordersOf(call.metadata.user),
});

export const refund = defineTool({
  name: "refund",
  description: "Pay money back for an order, once a member of staff approves",
  input: z.object({
    order: z.string(),
    amount: z.number().positive().multipleOf(0.01).describe("In dollars"),
    reason: z.string().describe("What staff need to know in order to decide"),
  }),
  permissions: [],
  needsApproval: true,
  run: (args, call) => payRefund(call.metadata.user, args),
});

export const ownOrders = definePlugin({ name: "own_orders", version: "1.0.0" }, () => ({
  hooks: {
    beforeTool({ tool, args }, call) {
      const refused = tool === "refund" && refusal(call.metadata.user, args);
      if (refused) return { deny: refused };
    },
  },
}));
