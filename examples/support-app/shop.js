// The shop's own data, which has nothing to do with Tenon. A JSON file stands in for its database.
import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";

const FILE = ".data/shop.json";
const ORDERS = [
  { id: "1001", user: "customer", item: "Desk lamp", price: 80 },
  { id: "1002", user: "customer", item: "Notebook", price: 12.5 },
  { id: "2001", user: "other-customer", item: "Office chair", price: 240 },
];

export const db = existsSync(FILE)
  ? JSON.parse(readFileSync(FILE, "utf8"))
  : { sessions: [], refunds: [] };

export function save() {
  mkdirSync(".data", { recursive: true });
  writeFileSync(`${FILE}.new`, JSON.stringify(db), { flush: true });
  renameSync(`${FILE}.new`, FILE);
}

const cents = (dollars) => Math.round(dollars * 100);

export function ordersOf(user) {
  return ORDERS.filter((order) => order.user === user).map(({ id, item, price }) => {
    const refunds = db.refunds.filter(({ order }) => order === id);
    const refunded = refunds.reduce((sum, { amount }) => sum + cents(amount), 0) / 100;
    return { id, item, price, refunded };
  });
}

/** Why this user cannot have this refund, or `undefined` if they can. */
export function refusal(user, { order, amount }) {
  const found = ordersOf(user).find(({ id }) => id === order);
  if (!found) return `This customer has no order ${order}.`;
  const left = cents(found.price) - cents(found.refunded);
  if (cents(amount) > left) return `At most $${(left / 100).toFixed(2)} can be refunded.`;
}

export function payRefund(user, { order, amount }) {
  const refused = refusal(user, { order, amount });
  if (refused) throw new Error(refused);
  db.refunds.push({ id: db.refunds.length + 1, user, order, amount });
  save();
  return { order, paid: amount };
}
