import { useState } from "react";
import useSWR from "swr";
import { conversationUrl, fileUrl, requestJson } from "../api/request";
import type { Info } from "../api/types";
import { size } from "../format";
import type { Session } from "./session";

/** A file for the next message. It is on its way until it has a `path` or an `error`. */
export interface Upload {
  readonly file: File;
  readonly path?: string;
  readonly error?: string;
}

export interface Uploads {
  readonly list: readonly Upload[];
  add(files: File[]): void;
  /** Takes files off the next message. They stay in the workspace. */
  detach(uploads: readonly Upload[]): void;
}

export function useUploads(session: Session, onUploaded: () => unknown): Uploads {
  const [list, setList] = useState<readonly Upload[]>([]);
  const limit = useSWR<Info>("info").data?.limits.maxUploadBytes ?? Number.POSITIVE_INFINITY;

  async function put(file: File): Promise<Upload> {
    // A browser reports a refusal in mid-upload as a lost connection.
    if (file.size > limit) return { file, error: `It is over the limit of ${size(limit)} for one file.` };
    const url = fileUrl(conversationUrl(await session.ensureId()), file.name);
    const { path } = await requestJson<{ path: string }>(url, { method: "PUT", body: file });
    onUploaded();
    return { file, path };
  }

  async function upload(file: File): Promise<void> {
    setList((before) => [...before.filter((each) => each.file.name !== file.name), { file }]);
    const done = await put(file).catch(({ message }: Error) => ({ file, error: message }));
    setList((before) => before.map((each) => (each.file === file ? done : each)));
  }

  return {
    list,
    add: (files) => void Promise.all(files.map(upload)),
    detach: (uploads) => setList((before) => before.filter((each) => !uploads.includes(each))),
  };
}
