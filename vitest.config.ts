import { defineConfig } from "vitest/config";

// Extra certificates slow every start of Node, and here Node needs them only to fetch the real models.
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
