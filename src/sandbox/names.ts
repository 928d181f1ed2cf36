import type { SandboxName } from "./choose.js";

/** Apart from the back ends, so that an option can be checked without loading them. */
export const sandboxNames: readonly SandboxName[] = ["auto", "bubblewrap", "sandbox-runtime", "none"];
