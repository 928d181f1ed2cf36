// The program that a sandbox runs on the host when skillhost has died under it. Its argument is the lease's file.
import { settleOrphan } from "./files/review.js";

settleOrphan(process.argv[2] ?? "");
