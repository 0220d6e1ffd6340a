// One rater's work on this page, kept in the browser as it is done.
//
// Each entry has a storage key of its own, by page, rater, subject and question. So no tab, rater or other page
// ever writes over work that it has not seen. An entry is {answer, comment, evidence, at}, and the later `at` wins.
"use strict";

const BLANK_ENTRY = { answer: null, comment: "", evidence: [], at: 0 };

const tidyName = (name) => name.toWellFormed().normalize("NFC").replace(/\s+/g, " ").trim();
const saysTheSame = (one, other) => JSON.stringify(contentOf(one)) === JSON.stringify(contentOf(other));
const contentOf = ({ answer, comment, evidence }) => [answer, comment, evidence];

/** What the spellings of one rater's name have in common, as in `judging/raters.py`. */
function sameNameKey(name) {
  const shown = tidyName(name).normalize("NFKC").replace(/[\p{Cf}\p{Cc}\u034f\u115f\u1160\ufe00-\ufe0f]/gu, "");
  const capitals = tidyName(shown).toLowerCase().toUpperCase().replaceAll("I\u0307", "I");
  return capitals.normalize("NFKC").toLowerCase();
}

/** Gives null where the browser forbids storage, of which `Notebook.trouble` tells the rater. */
function unlessForbidden(action) {
  try {
    return action();
  } catch {
    return null;
  }
}

class Notebook {
  /** Null, or why the browser does not keep this work: "full" or "unavailable". */
  trouble = null;
  onChange = () => {};

  #nameKey;
  #prefix;
  #records = new Map();
  #unstored = new Set();

  constructor(name) {
    this.#nameKey = sameNameKey(name);
    this.#prefix = `rubric-ratings/${PAGE.id}/${JSON.stringify(this.#nameKey)}/`;
    this.catchUp();
    this.name = this.#records.get("rater")?.name ?? tidyName(name);
  }

  entry(subject, question) {
    return this.#records.get(`${subject}/${question}`) ?? BLANK_ENTRY;
  }

  /** `changes` gives the fields to change, from the entry as it now stands in any tab. */
  edit(subject, question, changes) {
    const place = `${subject}/${question}`;
    this.#readStored(place);
    const entry = this.entry(subject, question);
    this.#write(place, { ...entry, ...changes(entry) });
    this.onChange(subject);
  }

  /** Takes entries from a file, each as {subject, question, entry}. Gives how many were of each kind. */
  merge(found) {
    this.catchUp();
    const counts = { added: 0, replaced: 0, keptNewer: 0 };
    for (const { subject, question, entry } of found) {
      const own = this.entry(subject, question);
      const isLater = entry.at > own.at;
      if (!saysTheSame(own, entry)) counts[!isLater ? "keptNewer" : own.at ? "replaced" : "added"] += 1;
      if (isLater) this.#hold(`${subject}/${question}`, entry);
    }
    this.#store();
    this.onChange();
    return counts;
  }

  answeredCount(subject) {
    return PAGE.questions.filter((_, question) => this.entry(subject, question).answer !== null).length;
  }

  isRated(subject) {
    return this.answeredCount(subject) === PAGE.questions.length;
  }

  get ratedCount() {
    return PAGE.subjects.filter((_, subject) => this.isRated(subject)).length;
  }

  /** The time of the last change, or 0. */
  get changedAt() {
    let latest = 0;
    for (const record of this.#records.values()) {
      if ("answer" in record) latest = Math.max(latest, record.at);
    }
    return latest;
  }

  get isAheadOfFile() {
    return this.changedAt > (this.#records.get("saved")?.upTo ?? 0);
  }

  get lastSubject() {
    return this.#records.get("rater")?.subject ?? 0;
  }

  noteSubject(subject) {
    this.#write("rater", { name: this.name, subject });
  }

  noteSaved() {
    this.#write("saved", { upTo: this.changedAt });
    this.onChange();
  }

  /** Reads all that other tabs have stored. */
  catchUp() {
    const keys = unlessForbidden(() => Object.keys(localStorage)) ?? [];
    for (const key of keys) {
      const place = this.#placeOf(key);
      if (place) this.#readStored(place, key);
    }
  }

  /** Takes a storage event. If any other file's page empties the storage, this work is stored again. */
  hear({ key }) {
    if (key === null) {
      this.#unstored = new Set(this.#records.keys());
      this.#store();
    } else if (this.#placeOf(key)) {
      this.#readStored(this.#placeOf(key), key);
    } else {
      return;
    }
    this.onChange();
  }

  /** Null unless the key is this rater's on this page. Stored work may spell their name another way. */
  #placeOf(key) {
    if (key.startsWith(this.#prefix)) return key.slice(this.#prefix.length);
    const [, page, name, place] = /^rubric-ratings\/(\w+)\/(".*")\/([\w/]+)$/.exec(key) ?? [];
    return page === PAGE.id && sameNameKey(JSON.parse(name)) === this.#nameKey ? place : null;
  }

  #readStored(place, key = this.#prefix + place) {
    const stored = unlessForbidden(() => JSON.parse(localStorage.getItem(key)));
    if (!(stored?.at >= (this.#records.get(place)?.at ?? 0))) return;
    this.#records.set(place, stored);
    this.#unstored.delete(place);
  }

  /** A change is later than what it changes, even if the clock was set back. */
  #write(place, record) {
    const at = Math.max(Date.now(), (this.#records.get(place)?.at ?? 0) + 1);
    this.#hold(place, { ...record, at });
    this.#store();
  }

  #hold(place, record) {
    this.#records.set(place, record);
    this.#unstored.add(place);
  }

  /** What could not be stored is tried again at each change. */
  #store() {
    try {
      for (const place of this.#unstored) {
        localStorage.setItem(this.#prefix + place, JSON.stringify(this.#records.get(place)));
        this.#unstored.delete(place);
      }
      this.trouble = null;
    } catch (error) {
      this.trouble = error.name === "QuotaExceededError" ? "full" : "unavailable";
    }
  }
}
