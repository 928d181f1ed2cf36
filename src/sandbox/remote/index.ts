// A sandbox that an app's provider runs: reaching it, looking at its files, and running a command in it.
export { Connection, type Link, type Machine, noteFolderScript, word } from "./connection.js";
export {
  type Entry,
  isPlainPath,
  listEach,
  listScript,
  maxEntries,
  type Probe,
  probeScript,
  readProbes,
  readTree,
  rebuiltFolders,
  type Tree,
} from "./listing.js";
export { killScript, type RemoteEnding, type RemoteProcess, runRemotely } from "./run.js";
export { type Answer, isBroken, replaced, retryIfBroken } from "./session.js";
