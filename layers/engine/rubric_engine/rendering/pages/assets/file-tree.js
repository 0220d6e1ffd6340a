// A deliverable: its folders and files as a tree, in which a file opens in place.
"use strict";

const DEEPEST_FOLDER = 6;
const MOST_FILES_IN_AN_OPEN_TREE = 40;

const fileNames = new Intl.Collator("en", { numeric: true });

function filesPart({ passages, count }, marks) {
  if (!count) return make("i", { className: "muted" }, "There are no files.");
  const files = passages.map((passage) => ({ passage, steps: stepsOf(passage.name) }));
  const tree = { marks, isSmall: count <= MOST_FILES_IN_AN_OPEN_TREE, isOneFile: count === 1 };
  const absent = count > passages.length && leftOut(plural(count - passages.length, "file"));
  return make("div", { className: "tree" }, folderContent(files, 0, tree), absent);
}

/** Folders past the deepest stay in the file's name, so that no path is indented off the screen. */
function stepsOf(path) {
  const steps = path.split(/\/(?!$)/); // The name of a folder that is left out keeps its slash.
  const rest = steps.splice(DEEPEST_FOLDER);
  return rest.length ? [...steps, rest.join("/")] : steps;
}

/** `files` all lie in one folder, which is `depth` steps down. Its folders come first. */
function folderContent(files, depth, tree) {
  const isHere = (file) => file.steps.length === depth + 1;
  const byFolder = Map.groupBy(files.filter((file) => !isHere(file)), (file) => file.steps[depth]);
  const byName = (one, other) => fileNames.compare(one.name, other.name);
  const entries = [
    ...[...byFolder].map(([name, within]) => ({ name, within, isFolder: true })).sort(byName),
    ...files.filter(isHere).map((file) => ({ name: file.steps[depth], within: [file] })).sort(byName),
  ];
  const isWanted = ({ within }) => within.some((file) => tree.marks.isMarked(file.passage));
  const draw = (entry) => (entry.isFolder ? folderView(entry, depth, isWanted(entry), tree) : fileView(entry, tree));
  return longList(entries.map((entry, index) => ({ ...entry, index })), { noun: "item", isWanted, draw });
}

function folderView({ name, within }, depth, isWanted, tree) {
  const summary = [
    make("b", { className: "name one-line", title: name }, withHits(`${name}/`, tree.marks.words)),
    make("span", { className: "size muted" }, plural(within.length, "file")),
  ];
  const state = { className: "folder", open: isWanted || tree.isSmall };
  return fold(state, summary, () => folderContent(within, depth + 1, tree));
}

function fileView({ name, within: [{ passage }] }, { marks, isOneFile }) {
  const quotes = marks.quotesOf(passage);
  const nameView = markedName(name, passage.hash ? [] : exceptImages(quotes), marks.words);
  const remark = [!passage.hasUnread && passage.notShown, passage.size != null && sizeInWords(passage.size)];
  const heading = [
    make("span", { className: "name one-line", title: passage.name }, nameView),
    quotedSign(quotes),
    passage.hasUnread && chip(passage.notShown ? "Unread" : "Partly unread", "warn"),
    make("span", { className: "size muted" }, remark.filter(Boolean).join(", ")),
  ];
  if (passage.notShown) return make("div", { className: "file binary" }, heading);
  const open = isOneFile || marks.isUnfolded || Boolean(passage.hash) || marks.hasHit(passage);
  const state = { className: passage.pages ? "file" : "file code", open, isNeeded: quotes.length > 0 };
  return fold(state, heading, () => passageView(passage, marks));
}

function sizeInWords(bytes) {
  if (bytes < 1000) return plural(bytes, "byte");
  return bytes < 1e6 ? `${(bytes / 1e3).toFixed(1)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
