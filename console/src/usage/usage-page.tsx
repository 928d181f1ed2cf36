import { ChartColumn } from "lucide-react";
import { type ReactNode, useState } from "react";
import useSWR from "swr";
import { requestJson } from "../api/request";
import type { UsageReport } from "../api/types";
import { count, counted } from "../format";
import { Stat } from "../ui/stat";
import { Empty, Loaded } from "../ui/states";
import { UsageTable } from "./usage-table";

const periods = [
  [1, "Last 24 hours"],
  [7, "Last 7 days"],
  [30, "Last 30 days"],
  [0, "All time"],
] as const;

function usageOf(days: number): Promise<UsageReport> {
  return requestJson(days ? `usage?since=${new Date(Date.now() - days * 86_400_000).toISOString()}` : "usage");
}

function Totals({ totals }: Pick<UsageReport, "totals">): ReactNode {
  const { input, output } = totals.providerTokens;
  return (
    <dl className="stats">
      <Stat label="Turns" value={count(totals.turns)} note={`${count(totals.failedTurns)} failed`} />
      <Stat label="Skill reads" value={count(totals.read)} note={counted(totals.scriptRuns, "script run")} />
      <Stat
        label="Input tokens"
        value={input === null ? "–" : count(input)}
        note={output === null ? "not counted by the provider" : `and ${count(output)} of output`}
      />
      <Stat label="Tokens saved" value={count(totals.estimatedTokens.saved)} note="estimated" />
    </dl>
  );
}

export function UsagePage(): ReactNode {
  const [days, setDays] = useState(30);
  const usage = useSWR(["usage", days], () => usageOf(days));
  return (
    <main className="page wide" tabIndex={-1}>
      <div>
        <div className="row spread">
          <h1>Usage</h1>
          <select aria-label="Period" value={days} onChange={(event) => setDays(Number(event.target.value))}>
            {periods.map(([value, label]) => (
              <option key={value} value={value}>
                {label}
              </option>
            ))}
          </select>
        </div>
        <p className="lead">What the skills did in your own conversations.</p>
        <Loaded from={usage}>
          {({ totals, skills }) =>
            totals.turns === 0 ? (
              <Empty icon={ChartColumn} title="No turns in this period">
                Reads, failures, latency and tokens saved appear here once you have chatted.
              </Empty>
            ) : (
              <>
                <Totals totals={totals} />
                {skills.length > 0 ? <UsageTable skills={skills} /> : <p className="muted">No skill was offered.</p>}
                <p className="hint">
                  Tokens saved are against a prompt that holds every skill in full, on each request. The rows do not add
                  up to the total, which covers the whole library and pays for the catalog.
                </p>
              </>
            )
          }
        </Loaded>
      </div>
    </main>
  );
}
