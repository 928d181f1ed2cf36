import type { DynamicToolUIPart, FileUIPart } from "ai";
import type { ReactNode } from "react";
import type { SkillUIMessage } from "skillhost/server";

interface Props {
  message: SkillUIMessage;
  isLast: boolean;
  isBusy: boolean;
  onAnswer(answer: { id: string; approved: boolean }): unknown;
}

const endings: Record<string, string> = {
  aborted: "Stopped.",
  limit: "This turn reached its limit. Ask it to go on.",
  unfinished: "This turn was cut off.",
};

function Step({ part, isLast, isBusy, onAnswer }: Omit<Props, "message"> & { part: DynamicToolUIPart }): ReactNode {
  if (part.state === "approval-requested" && isLast) {
    const { id, requestReason } = part.approval;
    return (
      <section className="card approval" aria-label="Approval">
        <strong>May it do this?</strong>
        <pre>{part.title}</pre>
        <p>{requestReason}</p>
        <button type="button" className="primary" disabled={isBusy} onClick={() => onAnswer({ id, approved: true })}>
          Approve
        </button>
        <button type="button" disabled={isBusy} onClick={() => onAnswer({ id, approved: false })}>
          Deny
        </button>
      </section>
    );
  }
  const marks: Record<string, string> = {
    "output-available": "✓",
    "output-error": "failed:",
    "output-denied": "denied:",
  };
  return (
    <p className="step">
      {marks[part.state] ?? (isLast && isBusy ? "…" : "not finished:")} {part.title}
    </p>
  );
}

function Download({ part }: { part: FileUIPart }): ReactNode {
  const name = part.filename ?? String(part.providerMetadata?.skillhost?.path);
  return (
    <figure>
      {/* Not next/image, which would keep a copy of a private file. */}
      {part.mediaType.startsWith("image/") && <img src={part.url} alt={name} />}
      <a href={part.url} download={part.filename ?? ""}>
        {name}
      </a>
    </figure>
  );
}

/** The model's words are shown as plain text: as Markdown, a picture in them would be fetched from any site. */
export function Message({ message: { role, parts, metadata = {} }, ...props }: Props): ReactNode {
  const { status = "", error, moreFiles } = metadata;
  return (
    <article className={role}>
      {parts.map((part, index) => {
        const key = `${part.type} ${index}`;
        if (part.type === "text") return part.text && <p key={key}>{part.text}</p>;
        if (part.type === "file") return <Download key={key} part={part} />;
        return part.type === "dynamic-tool" && <Step key={key} part={part} {...props} />;
      })}
      {moreFiles && <p className="note">And {moreFiles} more files. Ask for a zip of them.</p>}
      {endings[status] && <p className="note">{endings[status]}</p>}
      {status === "failed" && error && <p role="alert">{error}</p>}
    </article>
  );
}
