// Fails if a folder of src/ imports from one below it in the list of layers, or past another's front door. The last
// layer is index.ts, the package's entry point, which nothing imports.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";

const layers: readonly string[] = [
  "system",
  "pictures",
  "skill",
  "search",
  "library",
  "sandbox",
  "workspace",
  "conversation",
  "adapters",
  "models",
  "measures",
  "store",
  "guided",
  "check",
  "install",
  "agent",
  "authoring",
  "server",
  "cli",
  "testing",
  "index",
];

/** The folders that others reach only through `index.ts`, or by these entries, which load less or are loaded lazily. */
const frontDoors: Readonly<Record<string, readonly string[]>> = {
  pictures: ["picture"],
  search: [],
  sandbox: ["sandbox", "remote/index"],
  guided: [],
  check: ["selection"],
  install: ["folder", "plan", "review"],
};

function layerOf(path: string): string {
  const [first = "", ...rest] = relative("src", path).split(sep);
  if (rest.length > 0) return first;
  return first.startsWith("index.") ? "index" : "";
}

function faultsIn(file: string): string[] {
  const own = layers.indexOf(layerOf(file));
  if (own < 0) return [`${file}: its folder is not in the list of layers`];
  return [...readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?\s*)"(\.[^"]+)"/g)]
    .map(([, specifier = ""]) => join(dirname(file), specifier))
    .flatMap((target) => {
      const layer = layerOf(target);
      if (layers.indexOf(layer) > own) return `${file}: imports ${target}, from a layer below its own`;
      const entries = layer === layerOf(file) ? undefined : frontDoors[layer];
      const isEntry = (entry: string): boolean => target === join("src", layer, `${entry}.js`);
      return !entries || ["index", ...entries].some(isEntry) ? [] : `${file}: imports ${target}, past its index.ts`;
    });
}

const files = readdirSync("src", { recursive: true, encoding: "utf8" }).filter((file) => file.endsWith(".ts"));
const faults = files.flatMap((file) => faultsIn(join("src", file)));
console.log(faults.join("\n") || `Imports point the right way in ${files.length} files.`);
process.exitCode = faults.length > 0 ? 1 : 0;
