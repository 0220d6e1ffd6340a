// A transcript: messages numbered as the judge saw them, with tool calls, results and reasoning folded.
import type { MessagePassage, ShownConversation } from "../../records";
import { Fold } from "../components";
import { Hits } from "../search";
import { stretchesOf } from "./evidence";
import { LongList } from "./long-list";
import { EvidenceChip, MarkedName, exceptImages, useMarks } from "./marks";
import { Passage } from "./passage";

const STYLED_ROLES = ["user", "assistant", "tool"];
const PREVIEW_CHARACTERS = 160;
const FOLD_LABELS: Record<string, string> = {
  ToolCall: "Call",
  ToolResult: "Result",
  Reasoning: "Reasoning",
  OtherFields: "Other fields",
};

export function Conversation({ part }: { part: ShownConversation }) {
  const { linkedMessages, isMarked } = useMarks();
  return (
    <div class="conversation">
      <LongList
        items={[...Map.groupBy(part.Passages, (passage) => passage.Message)]}
        count={part.Count}
        indexOf={([number]) => number}
        noun="message"
        isWanted={([number, passages]) => linkedMessages?.includes(number) || passages.some(isMarked)}
        draw={([, passages]) => passages[0] && <Message first={passages[0]} passages={passages} />}
      />
    </div>
  );
}

function Message({ first, passages }: { first: MessagePassage; passages: MessagePassage[] }) {
  const { terms, isMarked } = useMarks();
  const { Message: number, Role: role, Speaker: speaker } = first;
  const from = STYLED_ROLES.includes(role) ? role : "other";
  return (
    <article class={`message from-${from}`} aria-label={`Message ${number}`} data-message={number}>
      <header>
        <span class="number">{number}</span>
        <b class="role one-line">{role}</b>
        {speaker && (
          <span class="speaker muted one-line">
            <Hits text={speaker} terms={terms} />
          </span>
        )}
      </header>
      <div class="said">
        <LongList
          items={passages}
          count={first.Count}
          indexOf={(passage) => passage.Index}
          noun="part"
          isWanted={isMarked}
          draw={(each) => (each.Type in FOLD_LABELS ? <FoldedPart passage={each} /> : <Passage passage={each} />)}
        />
      </div>
    </article>
  );
}

function FoldedPart({ passage }: { passage: MessagePassage }) {
  const { quotesOf, terms, isUnfolded, hasHit } = useMarks();
  const quotes = quotesOf(passage);
  const label = [passage.IsError ? "Error" : FOLD_LABELS[passage.Type], passage.Call].filter(Boolean).join(" ");
  const summary = (
    <>
      <span class={passage.IsError ? "kind bad toned" : "kind muted"}>{label}</span>
      {passage.Name && (
        <b class="name one-line">
          <MarkedName name={passage.Name} quotes={exceptImages(quotes)} terms={terms} />
        </b>
      )}
      <span class="preview muted one-line">{stretchesOf(passage.Text)[0]?.Text.slice(0, PREVIEW_CHARACTERS)}</span>
      <EvidenceChip quotes={quotes} />
    </>
  );
  return (
    <Fold
      class={passage.Type === "Reasoning" ? "fold reasoning" : "fold tool code"}
      summary={summary}
      open={isUnfolded || hasHit(passage)}
      isNeeded={quotes.length > 0}
    >
      <Passage passage={passage} />
    </Fold>
  );
}
