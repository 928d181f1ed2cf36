import { randomUUID } from "node:crypto";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { libraryOf } from "@/lib/libraries";
import { currentUser, shortestCode, signIn, signOut, tenantOf } from "@/lib/users";
import { Chat } from "./chat";

async function enter(form: FormData): Promise<void> {
  "use server";
  redirect((await signIn(String(form.get("code")).trim())) ? `/?chat=${randomUUID()}` : "/?refused");
}

async function leave(): Promise<void> {
  "use server";
  await signOut();
  redirect("/");
}

function SignIn({ isRefused }: { isRefused: boolean }): ReactNode {
  return (
    <form action={enter} className="card sign-in">
      <h1>Skills chat</h1>
      <label htmlFor="code">Access code</label>
      <input id="code" name="code" type="password" required />
      {isRefused && <p role="alert">That is nobody's code.</p>}
      <button type="submit" className="primary">
        Sign in
      </button>
      <small>The server has the codes in ACME_CODE and GLOBEX_CODE, each of {shortestCode} characters or more.</small>
    </form>
  );
}

export default async function Page({ searchParams }: PageProps<"/">): Promise<ReactNode> {
  const [{ chat, refused }, user] = await Promise.all([searchParams, currentUser()]);
  if (!user) return <SignIn isRefused={refused !== undefined} />;
  // The chat's id is in the address, so a reload comes back to it.
  if (typeof chat !== "string" || !chat) redirect(`/?chat=${randomUUID()}`);
  const { skills } = await libraryOf(user);
  return (
    <>
      <header>
        <h1>
          {user} at {tenantOf(user)}
        </h1>
        <a href="/">New chat</a>
        <form action={leave}>
          <button type="submit">Sign out</button>
        </form>
      </header>
      <Chat key={`${user} ${chat}`} id={chat} skills={skills.map(({ name }) => name)} />
    </>
  );
}
