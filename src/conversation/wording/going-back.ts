import { noteTag } from "./tags.js";

const mostNames = 30;

/** For a message that takes the place of turns which changed files. */
export function replacedNote(files: readonly { path: string; change: string }[]): string {
  return noteTag(
    [
      "The user went back to this point of the conversation, to edit their message or to get another answer. The turns that this replaced had changed the files below, and going back did not undo that. Look at them before you build on them, and do not make the same change twice. Write a file again if it belongs to your answer.",
      ...files.slice(0, mostNames).map(({ path, change }) => `- ${JSON.stringify(path)}: ${change}`),
      ...(files.length > mostNames ? [`- and ${files.length - mostNames} more`] : []),
    ].join("\n"),
  );
}
