// What the model is told about a chat that an app on /v1 keeps, and sends whole with each request.

/** For a message that follows others which the conversation does not have as the user does. */
export function withEarlierMessages(message: string, earlier: readonly { role: string; content: string }[]): string {
  if (earlier.length === 0) return message;
  const lines = earlier.map(({ role, content }) => JSON.stringify({ [role]: content }));
  return `(The chat went on with these messages, as the user now has them:\n${lines.join("\n")}\nThe new message follows.)\n\n${message}`;
}

export const filesNotHere =
  "(This chat has a new workspace. The files of earlier turns are not in it, unless a message lists them as in the workspace. Make again what you need, or ask the user to attach it.)";

export function attachmentLeftOut(cause: string): string {
  return `(An attachment did not arrive. ${cause})`;
}

/** A piece of a document that the app's own search found. */
export interface Passage {
  readonly id: string;
  readonly name: string;
  readonly text: string;
}

export function foundPassages(passages: readonly Passage[]): string {
  const tags = passages.map(({ id, name, text }) => `<source id="${id}" name=${JSON.stringify(name)}>${text}</source>`);
  return ["(The user's chat app found these passages for this message. Cite one by its id, like [1].)", ...tags].join(
    "\n",
  );
}

/** For files whose own bytes the app keeps to itself. `path` is where their text is, if any came. */
export function textOnly(name: string, path: string | undefined, isWhole: boolean): string {
  const file = JSON.stringify(name);
  if (path === undefined) return `(The user attached ${file}, but their chat app sent nothing of it.)`;
  const sent = `(The chat app did not send ${file} itself, only text that it took from it, which is in ${JSON.stringify(path)}.`;
  return isWhole
    ? `${sent})`
    : `${sent} That may be only some passages. Say so with any total or count, and that pasting the data into a message sends all of it.)`;
}

/** Stands for a call that another model made to one of the app's own tools. */
export function earlierToolResult(text: string): string {
  return `(A tool of the chat app gave: ${text})`;
}

/** For an app's own question, such as for a title, whose answer a program reads. */
export function answerInJson(schema: unknown): string {
  return `Answer with JSON and nothing else.${schema ? ` It must fit this schema: ${JSON.stringify(schema)}` : ""}`;
}
