// Makes the program that tidies up after a crash one file with no imports, so that an app's deployment can carry it.
// It lies as deep in dist/ as system/package-files.js, which finds the package by its own place.
import { defineConfig } from "vite";

export default defineConfig({
  logLevel: "warn",
  ssr: { noExternal: true },
  build: {
    ssr: "src/workspace/review-orphan.ts",
    outDir: "dist/workspace",
    emptyOutDir: false,
    license: { fileName: "review-orphan.licenses.md" },
    rolldownOptions: { treeshake: { moduleSideEffects: false }, output: { codeSplitting: false } },
  },
});
