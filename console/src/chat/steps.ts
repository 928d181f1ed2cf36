import { digestChange, lostFiles } from "../../../src/conversation/events.js";
import { heldBack, refused } from "../../../src/conversation/wording/calls.js";
import type { AgentEvent } from "../api/types";
import { count, counted, duration } from "../format";

/** One line of the timeline. */
export interface Step {
  readonly kind: "catalog" | "instructions" | "resources" | "tools" | "other" | "failed";
  readonly verb: string;
  readonly subject?: string;
  /** The subject is a skill's name. */
  readonly isSkill?: boolean;
  readonly note?: string;
  /** A subtask took it. */
  readonly isInSubtask?: boolean;
  readonly amount?: string;
  /** The ids of the pictures that the model was shown. */
  readonly pictures?: readonly string[];
  /** Shown on demand. */
  readonly skills?: readonly string[];
  readonly call?: { readonly input: unknown; readonly output: string };
}

type EventOf<Type> = Extract<AgentEvent, { type: Type }>;

const offers = { catalog: "in the catalog", update: "as news", shortlist: "in a shortlist", search: "by a search" };
const readers = {
  model: "chosen by the model",
  user: "named by the user",
  app: "loaded by the app",
  preload: "preloaded as the best match",
  edit: "again, because it changed",
  compaction: "again, after compaction",
};
const releases = {
  model: "by the model",
  app: "by the app",
  removed: "it left the library",
  lifetime: "its turn is over",
  budget: "too many were in force",
};
const endings = {
  done: "Answered",
  "needs-approval": "Paused",
  limit: "Reached a limit",
  aborted: "Stopped",
  failed: "Gave up",
};

/** When one of these succeeds, a skill's own event says so. */
const toldBySkill = new Set(["read_skill", "read_skill_file", "unload_skill"]);

const longestTask = 300;

const tokens = (value: number): string => counted(value, "token");
const about = (skill: string): Pick<Step, "subject" | "isSkill"> => ({ subject: skill, isSkill: true });

function callStep(started: EventOf<"tool.started"> | undefined, event: EventOf<"tool.called">): Step | undefined {
  const { tool, ok, exitCode, ms, input, output } = event;
  if (ok && toldBySkill.has(tool)) return undefined;
  const failure = typeof exitCode === "number" && exitCode !== 0 ? `Failed (exit ${exitCode})` : "Failed";
  if (!ok && (output === refused || output === heldBack)) return { kind: "other", verb: "Did not run", subject: tool };
  const kind = tool === "run_skill_script" ? "resources" : "tools";
  return {
    kind: ok ? kind : "failed",
    verb: ok ? "Ran" : failure,
    subject: tool,
    note: started?.summary,
    amount: duration(ms),
    call: { input, output },
  };
}

function stepOf(event: AgentEvent, events: readonly AgentEvent[], isRunning: boolean): Step | undefined {
  switch (event.type) {
    case "skill.offered": {
      const { skills, via, diagnostic } = event;
      const subject = `${counted(skills.length, "skill")} ${offers[via]}`;
      return {
        kind: "catalog",
        verb: "Offered",
        subject,
        skills,
        note: diagnostic?.message,
        amount: tokens(event.tokens),
      };
    }
    case "skill.read": {
      const note = event.diagnostic?.message ?? (event.repeat ? "already in the context" : readers[event.by]);
      return { kind: "instructions", verb: "Read", ...about(event.skill), note, amount: tokens(event.tokens) };
    }
    case "skill.file-read":
      return {
        kind: "resources",
        verb: "Read a file of",
        ...about(event.skill),
        note: event.path,
        amount: tokens(event.tokens),
      };
    case "skill.changed":
      return { kind: "other", verb: "Found another copy of", ...about(event.skill), note: digestChange(event) };
    case "skill.released":
      return { kind: "other", verb: "Released", ...about(event.skill), note: releases[event.reason] };
    case "skill.evicted":
      return {
        kind: "other",
        verb: "Evicted",
        ...about(event.skill),
        note: event.reason,
        amount: `−${tokens(event.tokens)}`,
      };
    case "tool.started": {
      const isUnderWay = isRunning && event === events.findLast(({ type }) => /^(tool|turn|approval)\./.test(type));
      return isUnderWay ? { kind: "tools", verb: "Running", subject: event.tool, note: event.summary } : undefined;
    }
    case "tool.called": {
      const earlier = events.slice(0, events.indexOf(event)).filter((each) => each.type === "tool.started");
      return callStep(
        earlier.findLast(({ callId, subtask }) => callId === event.callId && subtask === event.subtask),
        event,
      );
    }
    case "subtask.started":
      return {
        kind: "tools",
        verb: "Started a subtask",
        subject: event.skills.join(", "),
        note: event.task.slice(0, longestTask),
      };
    case "approval.requested":
      return { kind: "other", verb: "Asked for approval", note: event.approval.summary };
    case "approval.answered":
      return { kind: "other", verb: event.approved ? "Allowed" : "Denied" };
    case "context.compacted":
      return { kind: "other", verb: "Compacted", note: `from ${count(event.before)} to ${tokens(event.after)}` };
    case "pictures.shown":
      return { kind: "other", verb: "Was shown", subject: counted(event.ids.length, "picture"), pictures: event.ids };
    case "pictures.evicted":
      return { kind: "other", verb: "Evicted", subject: counted(event.count, "picture") };
    case "pictures.refused":
      return {
        kind: "failed",
        verb: event.limit ? "Went on with fewer pictures" : "Went on without the pictures",
        note: event.message,
      };
    case "sandbox.expired":
      return { kind: "failed", verb: "The sandbox expired", note: lostFiles(event) };
    case "turn.resumed":
      return { kind: "other", verb: "Resumed" };
    case "turn.finished":
      return {
        kind: "other",
        verb: endings[event.status],
        subject: event.limit && `on ${event.limit}`,
        amount: duration(event.ms),
      };
    case "turn.failed":
      return { kind: "failed", verb: "Failed", note: event.message, amount: duration(event.ms) };
    default:
      return undefined;
  }
}

/** What a person wants to know of a turn's events. */
export function stepsOf(events: readonly AgentEvent[], isRunning: boolean): Step[] {
  return events.flatMap((event) => {
    const step = stepOf(event, events, isRunning);
    return step ? { ...step, isInSubtask: event.subtask !== undefined } : [];
  });
}
