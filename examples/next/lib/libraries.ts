import { join } from "node:path";
import { type Library, openLibrary } from "skillhost";
import { tenantOf } from "./users";

// Written like this, Next.js finds the folder and copies it into standalone output.
const folder = join(process.cwd(), "tenants");
const libraries = new Map<string, Promise<Library>>();

/** The skills of a user's tenant, and those that come with skillhost. Each library is opened once. */
export function libraryOf(user: string): Promise<Library> {
  const tenant = tenantOf(user);
  const library = libraries.get(tenant) ?? openLibrary({ dirs: [join(folder, tenant)], shipped: true });
  libraries.set(tenant, library);
  return library;
}
