import { createChatHandler } from "skillhost/server";
import { libraryOf } from "@/lib/libraries";
import { model } from "@/lib/model";
import { currentUser } from "@/lib/users";

const handler = createChatHandler({
  model,
  library: libraryOf,
  authenticate: currentUser,
  // Commands run in a sandbox, and need no yes. This app asks anyway.
  approve: ({ tool }) => (["shell", "python", "run_skill_script"].includes(tool) ? "ask" : undefined),
});

export { handler as GET, handler as POST, handler as DELETE };
