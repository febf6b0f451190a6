// Cookie sessions. These accounts have no passwords: put your application's own sign-in here.
import { randomUUID } from "node:crypto";
import { Hono } from "hono";
import { deleteCookie, setCookie } from "hono/cookie";
import { parse } from "hono/utils/cookie";
import { db, save } from "./shop.js";

const ACCOUNTS = [
  { user: "customer", isStaff: false },
  { user: "other-customer", isStaff: false },
  { user: "staff", isStaff: true },
];

const tokenOf = (request) => parse(request.headers.get("cookie") ?? "").session;

export function accountOf(request) {
  const session = db.sessions.find(({ token }) => token === tokenOf(request));
  return ACCOUNTS.find(({ user }) => user === session?.user);
}

export const signIn = new Hono()
  .post("/sign-in", async (c) => {
    const { user } = await c.req.parseBody();
    if (!ACCOUNTS.some((account) => account.user === user)) return c.text("No such account.", 401);
    const token = randomUUID();
    db.sessions.push({ token, user });
    save();
    setCookie(c, "session", token, { httpOnly: true, sameSite: "Lax" });
    return c.redirect("/", 303);
  })
  .post("/sign-out", (c) => {
    db.sessions = db.sessions.filter(({ token }) => token !== tokenOf(c.req.raw));
    save();
    deleteCookie(c, "session");
    return c.redirect("/", 303);
  });
