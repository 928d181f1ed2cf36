// The protocol has no id for a chat, and many people may share a token, so a chat is known by what was said in it.
// Each exchange that a conversation produces leaves marks, which are digests. A mark that two conversations have, as
// when two people say "hi", leads to neither. So whoever learns an answer by asking for it has made it useless.
import { hash } from "node:crypto";
import { hasRandomId } from "./markdown.js";
import type { Exchange } from "./request.js";
import type { UserMessage } from "./user-message.js";

/** Whose a request is, as far as it says. */
export interface Speaker {
  /** The token's user. */
  readonly user: string;
  /** The front end's own id for the person, if it sends one. */
  readonly person: string;
  /** Its id for the chat, likewise. */
  readonly chat: string;
}

/** The digests of a question. */
export interface Asked {
  /** Of the words of its last message, which front ends send back unchanged. */
  readonly words: string;
  readonly attached: string;
  /** Of all that the model was given. */
  readonly whole: string;
}

/** An exchange as a conversation's record has it. */
export interface Entry extends Asked {
  /** Absent while it is not known what the client got. */
  readonly answer?: string | undefined;
  /** The stored turn that holds it, from 1. An approval's answer is in the turn that asked. */
  readonly turn: number;
  /** The request that it came of, unless the client brought it along. */
  readonly request?: string;
  /** When that was taken, until it has ended. */
  readonly since?: number | undefined;
  /** Its turn was stored and failed, so the same question finishes it. */
  readonly hasFailed?: boolean;
  /** What its answer starts with. */
  readonly notices?: readonly string[];
  readonly marks?: readonly string[];
}

/** A digest that leads to a conversation, and how hard it is to guess: the bytes behind it. */
export interface Mark {
  readonly digest: string;
  readonly weight: number;
}

/** How a client's history lies against a conversation's entries. */
export interface Alignment {
  /** The entries before this one are the client's too, or were trimmed off its history. */
  readonly kept: number;
  /** The client's exchanges from this one on are not among those. */
  readonly known: number;
}

/** The weight that is past guessing. Three exchanges have it however short, which is what Cherry Studio sends. */
export const proof = 200;
const leastWeight = Math.ceil(proof / 3);
/** A chat may repeat one exchange any number of times. */
const mostStarts = 32;

export const digestOf = (...values: unknown[]): string =>
  hash("sha256", JSON.stringify(values), "base64url").slice(0, 24);

/** Clients trim what they keep, and may put a model's reasoning before it. */
function plain(text: string): string {
  const opening = /^\s*<(think|details(?= type="reasoning"))\b/.exec(text)?.[1];
  const end = opening ? text.indexOf(`</${opening}>`) : -1;
  return text
    .slice(end < 0 ? 0 : end + `</${opening}>`.length)
    .replace(/\s+/g, " ")
    .trim();
}

export function askedIn(question: readonly UserMessage[]): Asked {
  const last = question.at(-1);
  return {
    words: last ? digestOf(plain(last.words)) : "",
    attached: last?.attached ? digestOf(last.attached) : "",
    whole: digestOf(question.map(({ words, context, attached }) => [plain(words), context, attached])),
  };
}

export function answerDigest(answer: string): string {
  return digestOf(plain(answer));
}

/** An exchange's marks. The first is of its words and answer; the others hold where a client has changed the rest. */
export function marksOf(speaker: Speaker, { question, answer }: Exchange): Mark[] {
  const [{ words, attached }, said] = [askedIn(question), answerDigest(answer)];
  const answerWeight = hasRandomId(answer) ? proof : Buffer.byteLength(plain(answer));
  const weight = Math.max(leastWeight, answerWeight + Buffer.byteLength(question.at(-1)?.words ?? ""));
  return [
    { digest: digestOf(speaker, words, said), weight },
    ...(attached ? [{ digest: digestOf(speaker, words, said, attached), weight: proof }] : []),
    ...(answerWeight >= proof ? [{ digest: digestOf(speaker, said), weight: proof }] : []),
  ];
}

/** The mark of a chat that its front end names. */
export function chatMarks(speaker: Speaker): Mark[] {
  return speaker.chat ? [{ digest: digestOf(speaker), weight: proof }] : [];
}

/** The conversations that exchanges' marks lead to, that of the latest first, each with the weight of its marks. */
export function weigh(marks: readonly Mark[][], owners: ReadonlyMap<string, string>): Map<string, number> {
  const weights = new Map<string, number>();
  const seen = new Set<string>();
  for (const ofExchange of marks.toReversed()) {
    const [best] = ofExchange.filter(({ digest }) => owners.has(digest)).sort((a, b) => b.weight - a.weight);
    const id = best && !seen.has(best.digest) ? owners.get(best.digest) : undefined;
    if (!best || id === undefined) continue;
    seen.add(best.digest);
    weights.set(id, (weights.get(id) ?? 0) + best.weight);
  }
  return weights;
}

/** A client may leave out old pictures. Of an answer that was stopped, it has some beginning. */
function isSame(theirs: Omit<Entry, "turn"> | undefined, ours: Entry | undefined): boolean {
  if (!theirs || !ours) return false;
  if (!theirs.words) return theirs.answer === ours.answer;
  const isAsked = theirs.words === ours.words && (!theirs.attached || theirs.attached === ours.attached);
  return isAsked && (ours.answer === undefined || theirs.answer === ours.answer);
}

/** Where the two part. With nothing in common, as after a change to another branch, nothing is kept. */
export function align(history: readonly Omit<Entry, "turn">[], entries: readonly Entry[]): Alignment {
  const places = new Map<string | undefined, number[]>();
  for (const [place, { words, answer }] of entries.entries()) {
    for (const key of [words, answer]) places.get(key)?.push(place) ?? places.set(key, [place]);
  }
  for (const [first, exchange] of history.entries()) {
    const same = places.get(exchange.words || exchange.answer) ?? [];
    const starts = [...same.slice(0, 1), ...same.slice(-mostStarts)].filter((at) => isSame(exchange, entries[at]));
    const [start] = starts;
    if (start === undefined) continue;
    // What comes before it was edited.
    if (first > 0) return { kept: Math.max(0, start - first), known: 0 };
    const runs = starts.map((at) => {
      let known = 1;
      while (isSame(history[known], entries[at + known])) known++;
      return { kept: at + known, known };
    });
    return runs.reduce((best, run) => (run.known >= best.known ? run : best));
  }
  return { kept: 0, known: 0 };
}

/**
 * Whether a request has all that the user ever said in a conversation: it goes on from the last answer, or asks the
 * last question again. Then even somebody who has guessed it finds nothing there but what comes of their own words.
 */
export function hasItAll(
  history: readonly Asked[],
  question: readonly UserMessage[],
  entries: readonly Entry[],
): boolean {
  const [next, ...later] = entries.slice(history.length);
  if (later.length > 0 || history.some(({ whole }, index) => whole !== entries[index]?.whole)) return false;
  // A question that got no answer stays in some clients' histories, before the next.
  return !next || [question, question.slice(0, -1)].some((messages) => askedIn(messages).whole === next.whole);
}
