// An agent's steps, turn by turn: what it asked for, what it got, and its decision.
"use strict";

const TOOL_VERBS = new Map([
  ["search", "Search for"],
  ["read", "Read"],
  ["view", "View"],
  ["outline", "List the parts"],
]);

/** The number of the first message that an action reads, or null. */
function messageRead(action) {
  const [, number] = /^m(\d{1,5})\b/.exec(action.part ?? "") ?? [];
  return number ? Number(number) : null;
}

function messagesRead(trails) {
  return trails.flatMap((trail) => trail.Steps).flatMap((step) => step.Actions ?? []).map(messageRead);
}

/** An evaluation has a trail for each sample. Of several, each is folded under its name. */
function stepsSection({ calls, trails, results }, viewer) {
  if (!trails.length) return null;
  const views = trails.map((trail) => {
    const first = calls[trail.Steps[0].Call];
    const name = make("b", {}, criterionName(first.Criterion, results));
    const title = facts(name, first.Model, `sample ${first.Sample ?? 1}`);
    const content = () => trailView(trail, calls, results, viewer);
    if (trails.length > 1) return fold({ className: "call" }, title, content);
    return make("div", { className: "trail" }, content());
  });
  return [make("h3", {}, "The judge's steps"), views];
}

function trailView(trail, calls, results, viewer) {
  const stepView = (heading, content) => {
    return make("li", { className: "step" }, make("p", { className: "chips" }, heading), content);
  };
  const steps = trail.Steps.map((step) => {
    const call = calls[step.Call];
    const heading = [make("b", {}, `Turn ${call.Turn}`), call.Error && chip(call.Error.Code, "warn")];
    const said = step.Actions?.length ? lookView(step, viewer) : replyView(step, call, results);
    const told = [toldFold("What it got", step.Got), toldFold("It was asked again", step.AskedAgain)];
    return stepView(heading, [said, told]);
  });
  const start = stepView(make("b", {}, "Start"), toldFold("The outline that it was given", trail.Opening));
  return make("ol", { className: "turns" }, start, steps);
}

function lookView(step, viewer) {
  return [
    step.Notes && make("p", { className: "text notes muted" }, step.Notes),
    make("ul", { className: "asked" }, step.Actions.map((action) => actionView(action, viewer))),
  ];
}

function actionView(action, viewer) {
  const verb = TOOL_VERBS.get(action.tool) ?? `Tool “${action.tool ?? ""}”`;
  const object = action.text ?? action.part ?? action.image;
  const message = viewer?.messageAt(messageRead(action));
  const named = object != null && make("code", {}, String(object));
  const onclick = () => goTo(message);
  const link = message && make("button", { className: "link", title: "Go to the message", onclick }, named);
  return make("li", {}, `${verb} `, link || named, action.start && ` from ${withCommas(action.start)}`);
}

function replyView(step, call, results) {
  const decision = ([key, answer]) => make("li", {}, `${criterionName(key, results)}: `, make("b", {}, answer));
  const isAllThereIs = !step.Decisions && !call.Error;
  return [
    call.Error && make("p", { className: "text muted" }, call.Error.Message),
    step.Decisions && [make("p", {}, "Decided"), make("ul", { className: "decided" }, step.Decisions.map(decision))],
    call.Reply && fold({ className: "fold", open: isAllThereIs }, "Its reply", () => preformatted(call.Reply)),
  ];
}

function toldFold(title, place) {
  return place && fold({ className: "fold" }, title, async () => promptView(await unshelve(place)));
}
