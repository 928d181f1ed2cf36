"use client";
import { useChat } from "@ai-sdk/react";
import { lastAssistantMessageIsCompleteWithApprovalResponses } from "ai";
import { type FormEvent, type ReactNode, useEffect, useState } from "react";
import type { SkillUIMessage } from "skillhost/server";
import { Message } from "./message";

export function Chat({ id, skills }: { id: string; skills: string[] }): ReactNode {
  const { messages, setMessages, sendMessage, addToolApprovalResponse, regenerate, stop, status, error } =
    useChat<SkillUIMessage>({ id, sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
  const [isLoaded, setIsLoaded] = useState(false);
  const [loadError, setLoadError] = useState<Error>();
  const isBusy = status === "submitted" || status === "streaming";

  useEffect(() => {
    async function load(): Promise<void> {
      const response = await fetch(`/api/chat/${encodeURIComponent(id)}`);
      if (!response.ok) throw new Error(await response.text());
      setMessages((await response.json()).messages);
      setIsLoaded(true);
    }
    load().catch(setLoadError);
  }, [id, setMessages]);

  useEffect(() => {
    if (messages.length > 0) window.scrollTo({ top: document.body.scrollHeight });
  }, [messages]);

  function send(event: FormEvent<HTMLFormElement>): void {
    event.preventDefault();
    const form = event.currentTarget;
    const text = String(new FormData(form).get("text")).trim();
    // A copy, since the reset empties the input's own list.
    const copy = new DataTransfer();
    for (const file of form.querySelector<HTMLInputElement>("[type=file]")?.files ?? []) copy.items.add(file);
    if (isBusy || (!text && copy.files.length === 0)) return;
    void sendMessage({ text, files: copy.files });
    form.reset();
  }

  const failure = (error ?? loadError)?.message;
  return (
    <>
      <main>
        {isLoaded && messages.length === 0 && (
          <p className="note">Attach a CSV, and ask about it. Your skills: {skills.join(", ")}.</p>
        )}
        {messages.map((message) => (
          <Message
            key={message.id}
            message={message}
            isLast={message === messages.at(-1)}
            isBusy={isBusy}
            onAnswer={addToolApprovalResponse}
          />
        ))}
        {isBusy && <p className="note">Working…</p>}
        {failure && failure !== messages.at(-1)?.metadata?.error && <p role="alert">{failure}</p>}
        {!isBusy && messages.length > 0 && (
          <button type="button" className="quiet" onClick={() => regenerate()}>
            Try again
          </button>
        )}
      </main>
      <form className="card composer" onSubmit={send}>
        <input name="text" aria-label="Message" placeholder="Message" autoComplete="off" />
        <input type="file" aria-label="Attach files" multiple />
        <button type="button" disabled={!isBusy} onClick={stop}>
          Stop
        </button>
        <button type="submit" className="primary" disabled={isBusy || !isLoaded}>
          Send
        </button>
      </form>
    </>
  );
}
