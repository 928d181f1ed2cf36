import { setTimeout as sleep } from "node:timers/promises";
import { figure, printTable, type Target } from "../kit/report.js";
import { converseMany } from "../server/converse.js";
import { withService } from "./service.js";

const delayMilliseconds = 2000;

/** Two workers of one slot take a turn each, so the one that is killed has a turn, and that turn ends last. */
function secondsToResume(server: string): Promise<number> {
  return withService(server, { workers: 2, slots: 1, delay: delayMilliseconds }, async ({ replica, workers }) => {
    const turns = converseMany(replica, { count: 2, atOnce: 2 }, () => ({ turns: ["talk"], streamed: false }));
    await Promise.race([turns, sleep(delayMilliseconds / 2)]);
    workers[0]?.kill();
    const killedAt = performance.now();
    await turns;
    const waited = performance.now() - killedAt - delayMilliseconds;
    if (waited < 2 * delayMilliseconds) throw new Error("The worker that was killed had no turn to take over.");
    return waited / 1000;
  });
}

/** How long a turn waits for another worker after its own is killed, with the default settings. */
export async function measureTakeover(server: string, runs: number): Promise<Target> {
  const seconds: number[] = [];
  for (let run = 0; run < runs; run++) seconds.push(await secondsToResume(server));
  printTable(
    "From SIGKILL of a worker until its turn is resumed",
    ["Run", "Time"],
    seconds.map((each, run) => [String(run + 1), `${figure(each, 1)} s`]),
  );
  return { name: "Longest takeover", value: Math.max(...seconds), atMost: 30, unit: " s" };
}
