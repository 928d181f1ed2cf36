// A workspace in a sandbox that an app's provider runs.
export { mayHaveRun } from "./commands.js";
export { isUnderFile, RemoteComputer, type View } from "./computer.js";
export { RemoteWorkspace } from "./workspace.js";
