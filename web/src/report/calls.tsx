// The prompts and replies behind one evaluation, and an agent's steps: what it asked for, got and decided.
import type { AgentAction, AgentStep, AgentTrail, ShownCall, ShownPrompt } from "../records";
import { Chip, Facts, Fold, goTo } from "../shared/components";
import { type Place, useLoaded } from "../shared/data";
import { plural, withCommas } from "../shared/format";
import type { ViewerLink } from "../shared/viewer";
import { stretchesOf } from "../shared/viewer/evidence";
import { LeftOut } from "../shared/viewer/long-list";
import { Figure } from "../shared/viewer/picture";
import { blocksOf } from "../shared/viewer/spans";
import { type Opened, type Result, messageRead } from "./opened";

const TOOL_VERBS = new Map([
  ["search", "Search for"],
  ["read", "Read"],
  ["view", "View"],
  ["outline", "List the parts"],
]);

const nameOf = (key: string | null, results: Result[]) =>
  key ? (results.find((result) => result.Key === key)?.Name ?? key) : "Whole rubric";

export function goToCall(position: number) {
  const call = document.querySelector<HTMLDetailsElement>(`#call-${position}`);
  if (call) call.open = true;
  goTo(call?.querySelector("summary"));
}

export function Calls({ opened: { calls, details, results } }: { opened: Opened }) {
  if (!details.Calls) return null;
  const lacking = calls
    ? `The run folder lacks ${details.Calls - calls.length} of these ${details.Calls} calls.`
    : "This page had no room for them. They are in the run folder's prompt-runs.jsonl.";
  const inRubric = (call: ShownCall) => results.findIndex((result) => result.Key === call.Criterion);
  const ordered = [...(calls ?? []).entries()].sort(([, one], [, other]) => inRubric(one) - inRubric(other));
  return (
    <>
      <h3>Prompts and replies</h3>
      {ordered.map(([position, call]) => (
        <Call call={call} position={position} results={results} />
      ))}
      {ordered.length < details.Calls && <p class="muted small">{lacking}</p>}
    </>
  );
}

function Call({ call, position, results }: { call: ShownCall; position: number; results: Result[] }) {
  const keptFor = results.filter(({ samples }) => samples.some((each) => each.isKept && each.calls.includes(position)));
  const keptNames = keptFor.length > 2 ? `${keptFor.length} criteria` : keptFor.map((each) => each.Name).join(", ");
  const isOneOfSeveral = call.Sample > 1 || results.some((result) => result.samples.length > 0);
  const facts = [
    <b>{nameOf(call.Criterion, results)}</b>,
    call.Model,
    isOneOfSeveral && `sample ${call.Sample}`,
    call.Turn && `turn ${call.Turn}`,
    call.Reask && `re-ask ${call.Reask}`,
    call.Attempt > 1 && `attempt ${call.Attempt}`,
    call.Tokens != null && plural(call.Tokens, "token"),
    `${withCommas(call.LatencyMs)} ms`,
    call.Error && <Chip tone="warn">{call.Error.Code}</Chip>,
    keptFor.length > 0 && !call.Error && <Chip tone="good">{call.Criterion ? "Kept" : `Kept for ${keptNames}`}</Chip>,
  ];
  const answered = Object.entries({ Reply: call.Reply, Error: call.Error?.Message, Warning: call.Warning });
  return (
    <Fold class="tile call" id={`call-${position}`} summary={<Facts items={facts} />}>
      {call.Messages.map(([role, place]) => [<h3>{role}</h3>, <Prompt place={place} />])}
      {answered.map(([name, text]) => text && [<h3>{name}</h3>, <pre tabIndex={0}>{text}</pre>])}
    </Fold>
  );
}

/** One message of a prompt, with the images that it carried. */
function Prompt({ place }: { place: Place }) {
  const prompt = useLoaded((load) => load<ShownPrompt>(place), place);
  if (!prompt) return null;
  return (
    <>
      <pre tabIndex={0}>
        {stretchesOf(prompt.Text).map(({ Text: text, LeftOutAfter: leftOut }) => [
          blocksOf(text, { start: 0, end: text.length }).map(({ start, end }) => (
            <span class="text-block">{text.slice(start, end)}</span>
          )),
          <LeftOut count={leftOut} noun="character" />,
        ])}
      </pre>
      {prompt.Images.map((hash) => (
        <Figure hash={hash} />
      ))}
    </>
  );
}

interface Context {
  opened: Opened;
  link: ViewerLink;
}

/** An evaluation has a trail for each sample. Of several, each is folded under its name. */
export function Steps(context: Context) {
  const { trails, calls, results } = context.opened;
  if (!trails.length) return null;
  function titled(trail: AgentTrail) {
    const first = trail.Steps[0] && calls?.[trail.Steps[0].Call];
    const facts = first && [<b>{nameOf(first.Criterion, results)}</b>, first.Model, `sample ${first.Sample}`];
    return <Facts items={facts ?? []} />;
  }
  return (
    <>
      <h3>The judge's steps</h3>
      {trails.map((trail) =>
        trails.length > 1 ? (
          <Fold class="tile call" summary={titled(trail)}>
            <Trail trail={trail} {...context} />
          </Fold>
        ) : (
          <div class="tile trail">
            <Trail trail={trail} {...context} />
          </div>
        ),
      )}
    </>
  );
}

function Trail({ trail, ...context }: Context & { trail: AgentTrail }) {
  return (
    <ol class="turns">
      <li class="step">
        <p class="chips">
          <b>Start</b>
        </p>
        <Told title="The outline that it was given" place={trail.Opening} />
      </li>
      {trail.Steps.map((step) => (
        <Step step={step} {...context} />
      ))}
    </ol>
  );
}

function Step({ step, ...context }: Context & { step: AgentStep }) {
  const call = context.opened.calls?.[step.Call];
  if (!call) return null;
  const asked = (
    <>
      {step.Notes && <p class="text notes muted">{step.Notes}</p>}
      <ul class="asked">
        {step.Actions.map((action) => (
          <Action action={action} {...context} />
        ))}
      </ul>
    </>
  );
  const replied = (
    <>
      {call.Error && <p class="text muted">{call.Error.Message}</p>}
      {step.Decisions && <p>Decided</p>}
      {step.Decisions && (
        <ul class="decided">
          {step.Decisions.map(([key, answer]) => (
            <li>
              {nameOf(key, context.opened.results)}: <b>{answer}</b>
            </li>
          ))}
        </ul>
      )}
      {call.Reply && (
        <Fold class="fold" summary="Its reply" open={!step.Decisions && !call.Error}>
          <pre tabIndex={0}>{call.Reply}</pre>
        </Fold>
      )}
    </>
  );
  return (
    <li class="step">
      <p class="chips">
        <b>Turn {call.Turn}</b>
        {call.Error && <Chip tone="warn">{call.Error.Code}</Chip>}
      </p>
      {step.Actions.length ? asked : replied}
      <Told title="What it got" place={step.Got} />
      <Told title="It was asked again" place={step.AskedAgain} />
    </li>
  );
}

function Action({ action, opened, link }: Context & { action: AgentAction }) {
  const message = messageRead(action);
  const target = action.Target != null && <code>{action.Target}</code>;
  return (
    <li>
      {TOOL_VERBS.get(action.Tool) ?? `Tool “${action.Tool}”`}{" "}
      {message != null && opened.linkedMessages.includes(message) ? (
        <button class="link" title="Go to the message" onClick={() => link.goToMessage(message)}>
          {target}
        </button>
      ) : (
        target
      )}
      {action.Start && ` from ${action.Start}`}
    </li>
  );
}

function Told({ title, place }: { title: string; place: Place | null }) {
  return (
    place && (
      <Fold class="fold" summary={title}>
        <Prompt place={place} />
      </Fold>
    )
  );
}
