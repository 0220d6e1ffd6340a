// Where the rating is done: one subject, its questions, and how far the rater has come.
"use strict";

const MOST_CHARACTERS_UNFOLDED = 100_000;
const SAVE_OFTEN = "Your latest ratings will be lost if you reload or close this page. Press Save before you do.";
const STORAGE_TROUBLES = {
  full: `This browser's storage is full. ${SAVE_OFTEN}`,
  unavailable: `This browser does not let the page store anything. ${SAVE_OFTEN}`,
};

class Desk {
  notebook = null;
  subject = 0;
  question = 0;

  constructor() {
    this.cards = PAGE.questions.map((question, position) => this.#card(question, position));
    this.quoting = new QuotingBar((records) => this.#addEvidence(records));
    fill(byId("questions"), this.cards.map((card) => [card.headings, card.element]));
    fill(byId("quoted-for"), PAGE.questions.map((question) => new Option(titleOf(question))));
    fill(byId("jump"), PAGE.subjects.map(() => new Option()));
    byId("quoted-for").onchange = ({ target }) => this.#markQuestion(target.selectedIndex);
    byId("jump").onchange = ({ target }) => this.open(target.selectedIndex);
    addEventListener("pointerdown", () => this.card.endTyping());
    addEventListener("focusin", ({ target }) => target === this.card.element || this.card.endTyping());
    byId("previous").onclick = () => this.step(-1);
    byId("next").onclick = () => this.step(1);
    byId("next-unrated").onclick = () => (this.#isFinished ? this.save() : this.openUnrated());
    byId("save").onclick = () => this.save();
    byId("to-questions").onclick = () => this.goToQuestion(this.question);
    new MutationObserver(() => this.#highlight()).observe(byId("subject"), { childList: true, subtree: true });
  }

  get card() {
    return this.cards[this.question];
  }

  get #isFinished() {
    return this.notebook.ratedCount === PAGE.subjects.length;
  }

  seat(notebook, subject) {
    this.notebook = notebook;
    notebook.onChange = (changed) => notebook === this.notebook && this.#refresh(changed);
    byId("rater").textContent = notebook.name;
    this.open(subject);
    this.#refresh();
  }

  /** The rater's files then share one spelling of their name. */
  respell(name) {
    this.notebook.name = name;
    this.notebook.noteSubject(this.subject);
    byId("rater").textContent = name;
  }

  /** The questions change at once, so that no key pressed while the subject is unpacked goes to the one before. */
  async open(subject) {
    this.subject = subject;
    this.notebook.noteSubject(subject);
    rememberSeat({ name: this.notebook.name, subject });
    tell("");
    this.quoting.offer([]);
    fill(byId("subject")).ariaBusy = true;
    byId("subject-title").textContent = `Subject ${withCommas(subject + 1)} of ${withCommas(PAGE.subjects.length)}`;
    byId("jump").selectedIndex = subject;
    byId("previous").ariaDisabled = subject === 0;
    byId("next").ariaDisabled = subject === PAGE.subjects.length - 1;
    this.#refresh(subject, true);
    this.#markQuestion(Math.max(0, this.#entries().findIndex((entry) => entry.answer === null)));
    byId("subject-title").focus({ preventScroll: true });
    scrollTo(0, 0);
    byId("answering").scrollTop = this.question ? (this.card.headings[0] ?? this.card.element).offsetTop : 0;

    const parts = await unshelve(PAGE.subjects[subject].place);
    if (subject !== this.subject) return;
    const size = parts.flatMap((part) => part.passages).reduce((sum, { text }) => sum + (text?.length ?? 0), 0);
    const viewer = subjectViewer(parts, { isUnfolded: size <= MOST_CHARACTERS_UNFOLDED });
    fill(byId("subject"), viewer.element).ariaBusy = false;
  }

  step(by) {
    if (PAGE.subjects[this.subject + by]) this.open(this.subject + by);
  }

  openUnrated() {
    const count = PAGE.subjects.length;
    const inTurn = PAGE.subjects.map((_, passed) => (this.subject + 1 + passed) % count);
    const unrated = inTurn.find((subject) => !this.notebook.isRated(subject));
    if (unrated === undefined) return tell("You have rated every subject. Press Save, and send back the file.");
    this.open(unrated);
    if (unrated === inTurn.at(-1)) tell("This is the only subject that is not finished.");
  }

  goToQuestion(question) {
    if (!this.cards[question]) return;
    this.card.endTyping();
    this.#markQuestion(question);
    this.card.headings[0]?.scrollIntoView({ block: "nearest" });
    this.showQuestion();
  }

  showQuestion() {
    goTo(this.card.element, "nearest");
  }

  edit(question, changes) {
    this.notebook.edit(this.subject, question, changes);
  }

  save() {
    const name = downloadRatings(this.notebook);
    const left = PAGE.subjects.length - this.notebook.ratedCount;
    const next = left ? `You have ${plural(left, "subject")} still to rate.` : "Send it back to whoever asked you.";
    tell(`Look for ${name} among your downloads. ${next}`);
  }

  #card(question, position) {
    const edit = (changes) => this.edit(position, changes);
    const card = questionCard(question, position, { edit, onQuote: scrollToEvidence });
    for (const type of ["focusin", "click"]) card.element.addEventListener(type, () => this.#markQuestion(position));
    return card;
  }

  #markQuestion(question) {
    if (question !== this.question) this.card.endTyping();
    this.card.element.classList.remove("current");
    this.question = question;
    this.card.element.classList.add("current");
    byId("quoted-for").selectedIndex = question;
  }

  #addEvidence(records) {
    this.edit(this.question, ({ evidence }) => {
      const isNew = (record) => !evidence.some((each) => isSameEvidence(each, record));
      return { evidence: [...evidence, ...records.filter(isNew)] };
    });
    this.card.element.focus({ preventScroll: true });
    speak(`Added as evidence for ${titleOf(PAGE.questions[this.question])}.`);
  }

  #entries() {
    return PAGE.questions.map((_, question) => this.notebook.entry(this.subject, question));
  }

  #highlight() {
    highlightEvidence(this.notebook ? this.#entries().flatMap((entry) => entry.evidence) : []);
  }

  /** `changed` is the one subject whose entries changed, if that is known. */
  #refresh(changed, isAnotherSubject = false) {
    this.#entries().forEach((entry, question) => this.cards[question].show(entry, isAnotherSubject));
    this.#highlight();
    for (const subject of changed === undefined ? PAGE.subjects.keys() : [changed]) {
      const state = this.notebook.isRated(subject) ? " ✓" : this.notebook.answeredCount(subject) ? " ◐" : "";
      byId("jump").options[subject].text = `${withCommas(subject + 1)}${state}`;
    }
    this.#showStanding();
  }

  #showStanding() {
    const { ratedCount, trouble, isAheadOfFile, changedAt, name } = this.notebook;
    const total = PAGE.subjects.length;
    const isRated = this.notebook.isRated(this.subject);
    const answered = `${this.notebook.answeredCount(this.subject)} of ${PAGE.questions.length} answered`;
    fill(byId("subject-state"), isRated ? chip("Rated", "good") : chip(answered));
    byId("progress").textContent = `${withCommas(ratedCount)} of ${withCommas(total)} rated`;
    byId("progress-bar").style.width = `${(100 * ratedCount) / total}%`;
    byId("next-unrated").textContent = ratedCount === total ? "Finish and save" : "Next unrated";
    byId("next-unrated").classList.toggle("primary", isRated);

    const kept = trouble ? "Not kept in this browser" : "Kept in this browser";
    const filed = isAheadOfFile ? "not yet saved to a file" : "saved to a file";
    fill(byId("kept"), make("bdi", {}, name), changedAt > 0 && ` · ${kept}, ${filed}`);
    showStorageTrouble(trouble);
  }
}

function showStorageTrouble(trouble) {
  const banner = byId("storage-trouble");
  const words = STORAGE_TROUBLES[trouble] ?? "";
  banner.hidden = !trouble;
  if (banner.textContent !== words) banner.textContent = words;
}

/** Who rates in this tab, and where they are. It outlasts a reload, and no other tab shares it. */
function rememberSeat(seat) {
  unlessForbidden(() => sessionStorage.setItem(`rubric-ratings/${PAGE.id}`, JSON.stringify(seat)));
}

function rememberedSeat() {
  return unlessForbidden(() => JSON.parse(sessionStorage.getItem(`rubric-ratings/${PAGE.id}`)));
}
