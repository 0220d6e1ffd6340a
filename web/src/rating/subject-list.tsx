// All subjects, with what the rater gave for each, to find one and go to it.
import { useLayoutEffect, useState } from "preact/hooks";
import { Chip } from "../shared/components";
import { type Filter, FilterChips, FilterMenu, chosenFilters, filtered } from "../shared/filter";
import { withCommas } from "../shared/format";
import { List, pageOfIndex } from "../shared/list";
import { SearchBox, haystackOf, searched } from "../shared/search";
import { capitalNounOf } from "./questions";
import type { RatingSession } from "./session";
import type { Entry } from "./store";

const HEADINGS = { state: "Progress", has: "Notes", answer: "Your answer" };

interface Row {
  subject: number;
  entries: Entry[];
}

const answeredIn = (entries: Entry[]) => entries.filter((entry) => entry.answer !== null).length;

export function progressOf(entries: Entry[]) {
  const answered = answeredIn(entries);
  return answered === entries.length ? "Rated" : answered ? "Partly rated" : "Not rated";
}

export function ProgressChip({ entries }: { entries: Entry[] }) {
  if (progressOf(entries) === "Rated") return <Chip tone="good">Rated</Chip>;
  return <Chip>{`${answeredIn(entries)} of ${entries.length} answered`}</Chip>;
}

export function SubjectList({ session, onChoose }: { session: RatingSession; onChoose: (subject: number) => void }) {
  const { page, store } = session;
  const [view, setView] = useState({ filters: [] as string[], q: "", page: pageOfIndex(session.subject) });
  const change = async (changes: Partial<typeof view>) => setView({ ...view, page: "1", ...changes });
  useLayoutEffect(() => {
    // The dialog opens after this is drawn, and takes the focus to its first control.
    queueMicrotask(() => document.querySelector<HTMLElement>('.subject-row[aria-current="true"]')?.focus());
  }, []);

  const all = page.Subjects.map((_, subject) => ({
    subject,
    entries: page.Questions.map((_, question) => store.entry(subject, question)),
  }));
  const known = filtersOf(session.titles, all);
  const filters = chosenFilters(known, view.filters);
  const notesOf = ({ entries }: Row) =>
    entries.flatMap(({ comment, evidence }) => [comment, ...evidence.map((each) => each.Quote)]);
  const rows = searched(
    filtered(all, filters),
    view.q,
    (row) => String(row.subject + 1),
    (row) => [haystackOf(notesOf(row).map((text) => ["", text]))],
  );

  function draw(row: Row) {
    const given = [...row.entries.flatMap((entry) => entry.answer ?? []), ...notesOf(row).filter(Boolean)];
    return (
      <li key={row.subject}>
        <button
          class="subject-row"
          aria-current={row.subject === session.subject}
          onClick={() => onChoose(row.subject)}
        >
          <b>{`${capitalNounOf(page)} ${withCommas(row.subject + 1)}`}</b>
          <ProgressChip entries={row.entries} />
          <span class="one-line muted small">{given.join(" · ")}</span>
        </button>
      </li>
    );
  }

  return (
    <List
      id="subjects"
      title={`${capitalNounOf(page)}s`}
      rows={rows}
      draw={draw}
      page={view.page}
      onPage={(number) => change({ page: number })}
      count={(range) => range ?? "None matches"}
    >
      <div class="controls">
        <SearchBox query={view.q} hint="A number, or words of your notes" onInput={(q) => change({ q })} />
        <FilterMenu
          filters={known}
          headings={HEADINGS}
          onAdd={(key) => change({ filters: [...new Set([...view.filters, key])] })}
        />
      </div>
      <FilterChips filters={filters} hasSearch={Boolean(view.q)} onChange={change} />
    </List>
  );
}

function filtersOf(titles: string[], rows: Row[]): Filter<Row>[] {
  const byProgress = (label: string): Filter<Row> => {
    return { kind: "state", value: label, label, group: "state", test: (row) => progressOf(row.entries) === label };
  };
  const having = (label: string, test: (entry: Entry) => boolean): Filter<Row> => {
    return { kind: "has", value: label, label, test: (row) => row.entries.some(test) };
  };
  const byAnswer = (title: string, question: number) => {
    const answerIn = (row: Row) => row.entries[question]?.answer;
    return [...new Set(rows.flatMap((row) => answerIn(row) ?? []))].map((answer): Filter<Row> => ({
      kind: "answer",
      value: `${question} ${answer}`,
      label: `${title}: ${answer}`,
      group: `answer ${question}`,
      test: (row) => answerIn(row) === answer,
    }));
  };
  return [
    ...["Rated", "Partly rated", "Not rated"].map(byProgress),
    having("Has a comment", (entry) => entry.comment.trim() !== ""),
    having("Has evidence", (entry) => entry.evidence.length > 0),
    ...titles.flatMap(byAnswer),
  ];
}
