// A transcript: messages numbered as the judge saw them, with tool calls, results and reasoning folded.
"use strict";

const STYLED_ROLES = ["user", "assistant", "tool"];
const PREVIEW_CHARACTERS = 160;
const FOLD_LABELS = { ToolCall: "Call", ToolResult: "Result", Reasoning: "Reasoning", OtherFields: "Other fields" };

function conversationPart({ passages, count }, marks) {
  const byMessage = Map.groupBy(passages, (passage) => passage.message);
  const messages = [...byMessage].map(([index, parts]) => ({ index, parts }));
  const isWanted = ({ index, parts }) => marks.linkedMessages.includes(index) || parts.some(marks.isMarked);
  const draw = (message) => messageView(message, marks);
  return make("div", { className: "conversation" }, longList(messages, { count, noun: "message", isWanted, draw }));
}

function messageView({ index, parts }, marks) {
  const [{ role, speaker, parts: count }] = parts;
  const heading = make(
    "header",
    {},
    make("span", { className: "number" }, String(index)),
    make("b", { className: "role one-line" }, role),
    speaker && make("span", { className: "speaker muted one-line" }, withHits(speaker, marks.words)),
  );
  const draw = (part) => (part.type in FOLD_LABELS ? foldedPart(part, marks) : passageView(part, marks));
  const said = longList(parts, { count, noun: "part", isWanted: marks.isMarked, draw });
  const body = make("div", { className: "said" }, said);
  const className = `message from-${STYLED_ROLES.includes(role) ? role : "other"}`;
  const view = make("article", { className, ariaLabel: `Message ${index}` }, heading, body);
  view.dataset.message = index;
  return view;
}

function foldedPart(passage, marks) {
  const quotes = marks.quotesOf(passage);
  const label = [passage.isError ? "Error" : FOLD_LABELS[passage.type], passage.call].filter(Boolean).join(" ");
  const summary = [
    make("span", { className: passage.isError ? "kind bad toned" : "kind muted" }, label),
    passage.name && make("b", { className: "name one-line" }, markedName(passage.name, exceptImages(quotes), marks.words)),
    make("span", { className: "preview muted one-line" }, stretchesOf(passage)[0].text.slice(0, PREVIEW_CHARACTERS)),
    quotedSign(quotes),
  ];
  const className = passage.type === "Reasoning" ? "fold reasoning" : "fold tool code";
  const state = { className, open: marks.isUnfolded || marks.hasHit(passage), isNeeded: quotes.length > 0 };
  return fold(state, summary, () => passageView(passage, marks));
}
