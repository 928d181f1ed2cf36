/** The value of an option that counts something. */
export function countOption(option: string, text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new Error(`--${option} must be a whole number from 1 up, not "${text}".`);
  return Number(text);
}

/** `--only`, for `parseArgs`. It can be repeated, and takes names with commas between them. */
export const only = { type: "string", multiple: true } as const;

/** Those of `names` that `--only` picks, in their own order: all of them, if it was not given. */
export function picked<Name extends string>(names: readonly Name[], values: readonly string[] | undefined): Name[] {
  const wanted = values?.flatMap((value) => value.split(",")).map((name) => name.trim()) ?? names;
  const unknown = wanted.find((name) => !names.includes(name as Name));
  if (unknown !== undefined) throw new Error(`--only has no "${unknown}". Choose from: ${names.join(", ")}.`);
  return names.filter((name) => wanted.includes(name));
}
