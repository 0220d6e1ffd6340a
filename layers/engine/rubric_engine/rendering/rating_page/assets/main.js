// Asks who is rating, and joins the pieces.
"use strict";

const desk = new Desk();

/** Everyone who has rated in this tab. Where the browser stores nothing, their work is only here. */
const notebooks = new Map();

function startRating(name, subject) {
  const notebook = notebooks.get(sameNameKey(name)) ?? new Notebook(name);
  notebooks.set(sameNameKey(name), notebook);
  showDesk(true);
  desk.seat(notebook, subject ?? notebook.lastSubject);
}

function askForName(suggested) {
  desk.notebook = null;
  rememberSeat(null);
  showDesk(false);
  tell("");
  byId("name").value = suggested;
  greet();
  byId("name").focus({ preventScroll: true });
}

function showDesk(isShown) {
  byId("help").close();
  byId("welcome").hidden = isShown;
  for (const id of ["bar", "desk", "dock"]) byId(id).hidden = !isShown;
}

function greet() {
  const name = byId("name").value;
  const notebook = notebooks.get(sameNameKey(name)) ?? new Notebook(name);
  const back = `Welcome back. You have rated ${notebook.ratedCount} of ${plural(PAGE.subjects.length, "subject")}.`;
  byId("greeting").textContent = notebook.changedAt ? back : "To go on with earlier work, give the same name.";
}

async function reopen(file) {
  byId("help").close();
  try {
    const { rater, entries } = await readRatings(file);
    if (desk.notebook && sameNameKey(rater) !== sameNameKey(desk.notebook.name)) {
      throw new Refusal("it is another rater's. If it is yours, choose Change rater under Help, and open it there.");
    }
    if (!desk.notebook) startRating(rater);
    else desk.respell(rater);
    tell(`Opened ${file.name}. ${mergeInWords(desk.notebook.merge(entries))}`);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    tell(`${file.name} was not opened: ${error.message} Nothing has changed.`, true);
  }
}

function mergeInWords({ added, replaced, keptNewer }) {
  const sentences = [
    added && `Added ${plural(added, "answer")}.`,
    replaced && `Replaced ${plural(replaced, "answer")} with the file's newer ones.`,
    keptNewer && `Kept ${plural(keptNewer, "answer")} that you changed after saving it.`,
  ];
  return sentences.filter(Boolean).join(" ") || "This browser already has all that is in it.";
}

byId("workload").textContent =
  `${plural(PAGE.subjects.length, "subject")}, with ${plural(PAGE.questions.length, "question")} about each.`;
byId("name").maxLength = PAGE.longestName;
byId("name").oninput = greet;
byId("naming").onsubmit = (submit) => {
  submit.preventDefault();
  if (tidyName(byId("name").value)) startRating(byId("name").value);
};
byId("menu").onclick = () => byId("help").showModal();
byId("close-help").onclick = () => byId("help").close();
byId("change-rater").onclick = () => askForName("");
for (const button of document.querySelectorAll(".reopen")) button.onclick = () => byId("saved-file").click();
byId("saved-file").onchange = async ({ target }) => {
  if (target.files.length) await reopen(target.files[0]);
  target.value = "";
};

addEventListener("keydown", (press) => handleKey(desk, press));
addEventListener("storage", (change) => notebooks.forEach((notebook) => notebook.hear(change)));
addEventListener("beforeunload", (leaving) => {
  const wouldLoseWork = (notebook) => notebook.trouble && notebook.isAheadOfFile;
  if ([...notebooks.values()].some(wouldLoseWork)) leaving.preventDefault();
});

const seat = rememberedSeat();
if (seat) startRating(seat.name, seat.subject);
else askForName(PAGE.rater ?? "");
