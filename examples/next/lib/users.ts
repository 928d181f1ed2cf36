// A stand-in for real sign-in: two users, each with an access code from the environment. Replace this file with your
// own sessions, such as those of Auth.js or Clerk. A user whose code is not set cannot sign in.
import { hash, timingSafeEqual } from "node:crypto";
import { cookies, headers } from "next/headers";

const users = [
  { id: "ann", tenant: "acme", code: process.env.ACME_CODE },
  { id: "bob", tenant: "globex", code: process.env.GLOBEX_CODE },
];
const cookieName = "access-code";

/** Nothing limits guesses, so a shorter code does not count. */
export const shortestCode = 20;

function userWith(given = ""): string | undefined {
  const digest = (text: string): Buffer => hash("sha256", text, "buffer");
  return users.find(({ code = "" }) => code.length >= shortestCode && timingSafeEqual(digest(code), digest(given)))?.id;
}

/** The id of the user who sent the request, if they are signed in. */
export async function currentUser(): Promise<string | undefined> {
  return userWith((await cookies()).get(cookieName)?.value);
}

export function tenantOf(user: string): string {
  const tenant = users.find(({ id }) => id === user)?.tenant;
  if (!tenant) throw new Error(`There is no user ${user}.`);
  return tenant;
}

/** Returns whether the code is somebody's. */
export async function signIn(code: string): Promise<boolean> {
  if (!userWith(code)) return false;
  const secure = (await headers()).get("origin")?.startsWith("https:");
  (await cookies()).set(cookieName, code, { httpOnly: true, sameSite: "lax", secure });
  return true;
}

export async function signOut(): Promise<void> {
  (await cookies()).delete(cookieName);
}
