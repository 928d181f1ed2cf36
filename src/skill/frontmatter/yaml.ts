import { type Document, isMap, isScalar, parseDocument, visit } from "yaml";
import { messageOf } from "../../system/error.js";
import { hasUnquotedColon, simpleEntry } from "./simple-yaml.js";

/** A map's entries; or why the text is not one, and whether it is too big to be worth a repair. */
export type YamlMap =
  | { readonly entries: readonly [string, unknown][]; readonly repeatedKey?: boolean }
  | { readonly entries?: undefined; readonly cause: string; readonly explosive?: boolean };

/** Reads lines as a YAML map. */
export function readYamlMap(lines: readonly string[]): YamlMap {
  const simple = simpleEntry(lines);
  if (simple) return { entries: [simple] };
  if (lines.length === 1 && hasUnquotedColon(lines[0] ?? "")) return { cause: 'A value has ": " and no quotes' };
  // The package makes an Error of every fault, and their stack traces take most of its time on a malformed text.
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 0;
  try {
    // The package's own search for repeated keys takes quadratic time.
    const options = { prettyErrors: false, logLevel: "error", uniqueKeys: false } as const;
    const document = parseDocument(`${lines.join("\n")}\n`, options);
    const [error] = document.errors;
    if (error) return { cause: error.message };
    if (document.contents === null) return { entries: [] };
    if (!isMap(document.contents)) return { cause: 'Expected "key: value"' };
    const map: Record<string, unknown> = document.toJS();
    // An alias inside its own anchor makes a cycle, which would crash whoever prints the skill. This throws on one.
    JSON.stringify(map);
    return { entries: Object.entries(map), repeatedKey: repeatsAKey(document) };
  } catch (error) {
    const cause = messageOf(error);
    return { cause, explosive: /Excessive alias count|circular/.test(cause) };
  } finally {
    Error.stackTraceLimit = stackTraceLimit;
  }
}

function repeatsAKey(document: Document): boolean {
  let repeats = false;
  visit(document, {
    Map(_, { items }) {
      repeats ||= new Set(items.map(({ key }) => (isScalar(key) ? key.value : key))).size < items.length;
    },
  });
  return repeats;
}
