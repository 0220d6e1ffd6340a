// The top of a page that answers one question: what it is about, the answer, and what to doubt.
import "./answer.css";

import type { ComponentChild, ComponentChildren } from "preact";
import { Facts } from "./components";

export function PageHeader(props: { name: string; facts: ComponentChild[]; children?: ComponentChildren }) {
  return (
    <header class="page-header">
      <p class="eyebrow">{props.name}</p>
      <Facts items={props.facts} />
      {props.children}
    </header>
  );
}

/** The answer takes the tone around it. */
export function Headline({ question, answer }: { question: string; answer: string }) {
  return (
    <h1 class="headline">
      <span>{question}</span>
      <strong class="toned">{answer}</strong>
    </h1>
  );
}

export function Warnings({ warnings, notes = [] }: { warnings: string[]; notes?: string[] }) {
  if (!warnings.length && !notes.length) return null;
  return (
    <ul id="warnings" aria-label={notes.length ? "Warnings and notes" : "Warnings"}>
      {warnings.map((warning) => (
        <li class="notice text">{warning}</li>
      ))}
      {notes.map((note) => (
        <li class="muted small text">{note}</li>
      ))}
    </ul>
  );
}
