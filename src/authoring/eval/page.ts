import { html, raw } from "hono/html";
import type { OutputResult, OutputRun, OutputScore } from "./outputs.js";
import { pageStyle } from "./page-style.js";
import { assertionsPassed, type EvalReport, percent, takers, verdictOn } from "./report.js";

/** The `html` tag escapes every value that is not itself markup. */
type Markup = ReturnType<typeof html>;

/** One self-contained page, with no script. Its policy forbids loading anything. */
export async function reportPage(report: EvalReport): Promise<string> {
  const { skill, model, librarySize, digest, triggers, outputs } = report;
  const page = await html`<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>${skill}: eval</title>
<style>${raw(pageStyle)}</style>
</head>
<body>
<h1>${skill} ${mark(report.passed)}</h1>
<p class="dim">${model ?? "Ranking alone, with no model"} · library of ${librarySize} · ${digest.slice(0, 19)}</p>
${triggers && triggerSection(triggers)}
${outputs && outputSection(outputs)}
</body>
</html>
`;
  return page.toString();
}

function mark(passed: boolean | undefined): Markup {
  if (passed === undefined) return html`<span class="mark dim">ungraded</span>`;
  const word = passed ? "pass" : "fail";
  return html`<span class="mark ${word}">${word}</span>`;
}

function figure(label: string, value: string, detail: string): Markup {
  return html`<div class="card"><h3>${label}</h3><div class="figure">${value}</div><div class="dim">${detail}</div></div>`;
}

function cost({ tokens, ms }: Pick<OutputScore, "tokens" | "ms">): string {
  return `${tokens?.toLocaleString("en-US") ?? "uncounted"} tokens, ${(ms / 1000).toFixed(1)} s`;
}

function triggerSection(triggers: NonNullable<EvalReport["triggers"]>): Markup {
  const { results, runs, threshold, modelLabelled } = triggers;
  const rows = results.map(
    (result) => html`<tr>
<td>${mark(result.passed)}</td>
<td class="request">${result.query}<div class="dim">${result.advice}</div></td>
<td>${result.shouldTrigger ? "yes" : "no"}</td>
<td><span class="bar" style="--share: ${percent(result.rate)}"></span>${percent(result.rate)}</td>
<td>${takers(result, runs)}</td>
</tr>`,
  );
  return html`<h2>Triggers</h2>
<p class="dim">Runs of each request: ${runs} · threshold ${threshold}${modelLabelled ? " · model-labelled" : ""}</p>
<div class="columns">
${figure("As labelled", `${triggers.passed}/${results.length}`, "requests")}
${figure("Precision", percent(triggers.precision), "of those that triggered, should have")}
${figure("Recall", percent(triggers.recall), "of those that should trigger, did")}
</div>
<div class="card"><table>
<tr><th>Result</th><th>Request</th><th>Should trigger</th><th>Rate</th><th>Taken by</th></tr>
${rows}
</table></div>`;
}

function outputSection(outputs: NonNullable<EvalReport["outputs"]>): Markup {
  const side = (label: string, score: OutputScore): Markup =>
    figure(label, assertionsPassed(score), `assertions · ${cost(score)} a run`);
  return html`<h2>Outputs</h2>
<p class="dim">Judge: ${outputs.judge}${outputs.modelLabelled ? " · model-labelled" : ""}</p>
<div class="columns">
${figure("Passed", `${outputs.passed}/${outputs.results.length}`, "cases, with the skill")}
${side("With the skill", outputs.withSkill)}
${side("Without it", outputs.withoutSkill)}
</div>
${outputs.results.map(caseCard)}`;
}

function caseCard({ id, prompt, withSkill, withoutSkill }: OutputResult): Markup {
  return html`<section class="card">
<h3>Case ${id}</h3>
<pre>${prompt}</pre>
<div class="columns">
<div>${withSkill.map((run) => runBlock("With the skill", run))}</div>
<div>${withoutSkill.map((run) => runBlock("Without it", run))}</div>
</div>
</section>`;
}

function runBlock(label: string, run: OutputRun): Markup {
  const grades = run.grades.map(
    ({ passed, text, by, evidence }) =>
      html`<li>${mark(by === "no-verdict" ? undefined : passed)} ${text}<div class="dim">${by === "judge" ? "Judge: " : ""}${evidence}</div></li>`,
  );
  const files = run.files.map(
    ({ path, bytes, text, cut }) =>
      html`<details><summary>${path} (${bytes} bytes)</summary><pre>${text ?? "Not shown."}${cut ? "…" : ""}</pre></details>`,
  );
  return html`<div class="run">
<h4>${label} ${mark(verdictOn([run]))}</h4>
<p class="dim">${run.status} · ${cost(run)} · ${run.skills.join(", ") || "no skill"}</p>
${run.needs.map((need) => html`<p class="need">${need}</p>`)}
<ul>${grades}</ul>
<details open><summary>Answer</summary><pre>${run.answer}</pre></details>
${files}
</div>`;
}
