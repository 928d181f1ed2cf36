// What the server adds to the model's words. The protocol has no place for it but the answer's text.
import type { Approval } from "../../conversation/calls/approval.js";
import type { FileLink } from "../files/links.js";

const approvalOpening = "This needs your approval, and has not run:";
const approvalEnding = /^Reply \\?"approve.{0,300}\/approvals\/[^`]*`\./;
/** Those that browsers draw. */
const pictureTypes = /^image\/(png|jpeg|gif|webp|avif|svg\+xml)$/;
const mostPictures = 10;
const linkKeys = /(\/links\/[^\s/?]{1,800})\?key=[\w-]{32}/g;

export const filesLostNotice =
  "*The server could not be sure which chat this is, or no longer has it, so the files of earlier messages are not here. Attach again any that you need.*";

/** Text that Markdown shows as it is. Backslashes will not do: front ends read `\(` and `\[` as the start of a formula. */
function escaped(text: string): string {
  return text
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu, "\uFFFD")
    .replace(/[\\`*[\]<>&~$|]|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])/gu, (mark) => `&#${mark.codePointAt(0)};`);
}

export function leftOutNotice(cause: string): string {
  return `*An attachment was left out. ${escaped(cause)}*`;
}

/** The indent keeps Markdown in a command as text. */
export function approvalNotice({ id, conversationId, summary, concerns }: Approval): string {
  const lines = [summary, ...concerns.map(({ message }) => message)].join("\n").split(/\r\n?|\n/);
  return [
    approvalOpening,
    lines.map((line) => `    ${line}`).join("\n"),
    `Reply "approve" or "deny", or answer at \`POST /conversations/${conversationId}/approvals/${id}\`.`,
  ].join("\n\n");
}

/** The pictures among a turn's files, and then a link to each file. */
export function fileList(links: readonly FileLink[], unlinked: number): string {
  const link = ({ path, url }: FileLink): string => `[${escaped(path)}](${url})`;
  const pictures = links.filter(({ mediaType }) => pictureTypes.test(mediaType)).slice(0, mostPictures);
  const lines = links.map((file) => `- ${link(file)}`);
  if (unlinked > 0) lines.push(`- ${unlinked} ${links.length > 0 ? "more " : ""}in the workspace, with no link`);
  return [...pictures.map((file) => `!${link(file)}`), lines.join("\n")].join("\n\n");
}

/** What closes a block of code that the model left open, in which no link would work. */
export function closingFence(text: string): string {
  let open = "";
  for (const [, fence = "", rest = ""] of text.matchAll(/^ {0,3}(`{3,}|~{3,})(.*)$/gm)) {
    if (!open && !rest.includes("`")) open = fence;
    else if (fence.startsWith(open) && !rest.trim()) open = "";
  }
  return open && `\n${open}`;
}

/** Whether an answer links to a file of ours. */
export function hasLink(answer: string): boolean {
  return answer.search(linkKeys) >= 0;
}

/** Whether an answer has a random id of ours, so that no other chat has the same answer. */
export function hasRandomId(answer: string): boolean {
  return hasLink(answer) || /\/conversations\/[\da-f-]{36}\/approvals\//.test(answer);
}

/** A quoted chat without its keys and requests for approval, which belong in no title or suggestion. */
export function withoutNotices(text: string): string {
  const [first = "", ...others] = text.replace(linkKeys, "$1").split(approvalOpening);
  const after = others.map((piece) => {
    const ending = piece.slice(Math.max(0, piece.search(/Reply \\?"approve/)));
    return approvalEnding.test(ending) ? ending.replace(approvalEnding, "") : approvalOpening + piece;
  });
  return first + after.join("");
}
