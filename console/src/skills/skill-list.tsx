import { type ReactNode, useState } from "react";
import useSWRInfinite from "swr/infinite";
import type { SkillList as Page } from "../api/types";
import { counted } from "../format";
import { linkTo } from "../shell/route";
import { SearchField } from "../ui/search-field";
import { ShowMore } from "../ui/show-more";
import { Loaded } from "../ui/states";

const pageSize = 50;

/** The server searches and pages, so the page holds only what is shown. */
export function SkillList({ current }: { current: string | undefined }): ReactNode {
  const [query, setQuery] = useState("");
  const list = useSWRInfinite<Page>(
    (index) => `skills?limit=${pageSize}&offset=${index * pageSize}${query && `&${new URLSearchParams({ q: query })}`}`,
    { keepPreviousData: true },
  );
  return (
    <nav className="sidebar" aria-label="Library">
      <SearchField label="Search skills" query={query} onSearch={setQuery} />
      <Loaded from={list}>
        {(pages) => {
          const skills = pages.flatMap((page) => page.skills);
          const total = pages[0]?.total ?? 0;
          const none = query ? "No skill matches." : "The library is empty. Start the server with --skills DIR.";
          const found = total > 0 ? `${counted(total, "skill")}${query && " found"}` : none;
          return (
            <>
              <p className="hint" role="status">
                {list.isLoading ? "Searching…" : found}
              </p>
              <ul className="items">
                {skills.map(({ name, description, diagnosticCount }) => (
                  <li key={name}>
                    <a href={linkTo("skills", name)} aria-current={name === current ? "page" : undefined}>
                      <span className="row">
                        <strong className="clipped">{name}</strong>
                        {diagnosticCount > 0 && (
                          <span className="badge warning">{counted(diagnosticCount, "warning")}</span>
                        )}
                      </span>
                      <span className="excerpt">{description}</span>
                    </a>
                  </li>
                ))}
              </ul>
              {skills.length < total && <ShowMore of={list} />}
            </>
          );
        }}
      </Loaded>
    </nav>
  );
}
