// The prompts and replies behind one evaluation.
"use strict";

/** With no key, a call was about the whole rubric. */
function criterionName(key, results) {
  return key ? (results.find((result) => result.Key === key)?.Name ?? key) : "Whole rubric";
}

/** `calls` is null if the page had no room for them. */
function callsSection(calls, expected, results) {
  if (!expected) return null;
  const cards = (calls ?? []).map((call) => callCard(call, criterionName(call.Criterion, results)));
  const lacking = calls
    ? `The run folder lacks ${expected - calls.length} of these ${expected} calls.`
    : "This page had no room for them. They are in the run folder's prompt-runs.jsonl.";
  const note = cards.length < expected && make("p", { className: "muted small" }, lacking);
  return [make("h3", {}, "Prompts and replies"), cards, note];
}

/** The messages are unpacked when the call is first opened. */
function callCard(call, name) {
  const title = facts(
    make("b", {}, name),
    call.Model,
    call.Sample && `sample ${call.Sample}`,
    call.Turn && `turn ${call.Turn}`,
    call.Reask && `re-ask ${call.Reask}`,
    call.Attempt && `attempt ${call.Attempt}`,
    call.InputTokens != null && `${withCommas(call.InputTokens + (call.OutputTokens ?? 0))} tokens`,
    `${withCommas(call.LatencyMs)} ms`,
    call.Error && chip(call.Error.Code, "warn"),
  );
  return fold({ className: "call" }, title, () => callTexts(call));
}

async function callTexts(call) {
  const sent = await Promise.all(call.Messages.map(async ([role, place]) => [role, promptView(await unshelve(place))]));
  const texts = [["Reply", call.Reply], ["Error", call.Error?.Message], ["Warning", call.Warning]];
  const answered = texts.filter(([, text]) => text).map(([name, text]) => [name, preformatted(text)]);
  return [...sent, ...answered].map(([name, view]) => [make("h3", {}, name), view]);
}

/** One message of a prompt, with the images that it carried. */
function promptView(message) {
  const texts = stretchesOf(message).map(({ text, leftOutAfter }) => [
    inBlocks(text, { start: 0, end: text.length }, ({ start, end }) => text.slice(start, end)),
    leftOutAfter && leftOut(plural(leftOutAfter, "character")),
  ]);
  const carried = (message.images ?? []).filter((hash) => byId(`image-${hash}`));
  return [preformatted(texts), carried.map((hash) => imageView({ hash }))];
}

const preformatted = (content) => make("pre", { tabIndex: 0 }, content);
