// Making elements. Strings become text nodes and never markup, which is what keeps users' text text.
"use strict";

const byId = (id) => document.getElementById(id);
const pageData = () => JSON.parse(byId("data").textContent);
const withCommas = (number) => number.toLocaleString("en");
const plural = (count, noun) => `${withCommas(count)} ${noun}${count === 1 ? "" : "s"}`;

/** Children may be nested in arrays. Those that are null, false or empty are left out. */
function make(tag, properties, ...children) {
  return fill(Object.assign(document.createElement(tag), properties), ...children);
}

function fill(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child) node.append(child);
  }
  return node;
}

const chip = (text, tone = "neutral") => make("span", { className: `chip ${tone}`, title: text }, text);
const notice = (text) => make("p", { className: "notice text" }, text);

/** What `content` gives is made when the fold is first opened, or now if it `isNeeded` or starts `open`. */
function fold({ className, open = false, isNeeded = false }, summary, content) {
  const details = make("details", { className, open }, make("summary", {}, summary));
  const body = (made) => details.append(make("div", { className: "inside" }, made));
  if (open || isNeeded) body(content());
  else details.addEventListener("toggle", async () => body(await content()), { once: true });
  return details;
}

/** Puts nodes in a button's place, and keeps the keyboard's focus there. */
function replaceButton(button, ...nodes) {
  const [first] = nodes;
  button.replaceWith(...nodes);
  const target = first.querySelector(":scope > summary, :scope.gap > button") ?? first;
  if (target.tabIndex < 0) target.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Short facts on one line, with dots between them. */
function facts(...items) {
  const spans = items.filter(Boolean).map((item) => make("span", {}, item, make("wbr")));
  return spans.length ? make("span", { className: "facts" }, spans) : null;
}

/** Colours a node by how good an answer is, from 0 to 1. With no merit, it is grey. */
function withMerit(node, merit) {
  node.classList.add(merit == null ? "neutral" : "merit");
  node.style.setProperty("--merit", merit ?? 0);
  return node;
}

/** Moves the keyboard's focus and the scroll together. */
function goTo(node, block = "start") {
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
  node.scrollIntoView({ block });
}

/** Whether a click asks for a new tab or window, which is the browser's to handle. */
const opensElsewhere = (click) => click.ctrlKey || click.metaKey || click.shiftKey;
const isSelectingText = () => !getSelection().isCollapsed;
