import { defineConfig } from "vitest/config";

// Extra certificates slow every start of Node, and only the real models' tests connect to another machine.
if (!process.env.REAL_MODEL) delete process.env.NODE_EXTRA_CA_CERTS;

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/isolate.ts"],
    maxWorkers: "100%",
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
