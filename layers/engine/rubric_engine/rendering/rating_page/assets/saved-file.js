// The file that a rater sends back, and may open again. `files/ratings/saved.py` reads it.
"use strict";

const FILE_FORMAT = "rubric-ratings/1";
const LARGEST_FILE_BYTES = 80 * 2 ** 20;
const LONGEST_NAME_IN_A_FILE = 40;
const NOT_A_SAVED_FILE = "it is not a file that a rating page saved, or it is damaged.";

/** Gives the file's name. */
function downloadRatings(notebook) {
  notebook.catchUp();
  const file = {
    Format: FILE_FORMAT,
    Rubric: PAGE.rubric,
    Rater: notebook.name,
    SubjectCount: PAGE.subjects.length,
    InstructionsHash: PAGE.instructionsHash,
    Questions: PAGE.questions.map(({ key, hash }) => ({ Key: key, Hash: hash })),
    ...(PAGE.groups.length > 0 && { Groups: PAGE.groups.map(({ key, hash }) => ({ Key: key, Hash: hash })) }),
    Ratings: PAGE.subjects.map((_, subject) => savedRating(notebook, subject)).filter((each) => each.Answers.length),
  };
  const words = notebook.name.match(/[\p{L}\p{M}\p{N}]+/gu) ?? ["rater"];
  const name = `ratings-${[...words.join("-")].slice(0, LONGEST_NAME_IN_A_FILE).join("")}.json`;
  const content = new Blob([JSON.stringify(file, null, 2), "\n"], { type: "application/json" });
  make("a", { href: URL.createObjectURL(content), download: name }).click();
  notebook.noteSaved();
  return name;
}

function savedRating(notebook, subject) {
  const { masked, hash, textHash } = PAGE.subjects[subject];
  const answers = PAGE.questions.flatMap(({ key }, question) => {
    const { answer, comment, evidence, at } = notebook.entry(subject, question);
    const saved = { Key: key, Answer: answer, Comment: comment.toWellFormed(), Evidence: evidence };
    return at ? [{ ...saved, At: new Date(at).toISOString() }] : [];
  });
  return { Subject: masked, SubjectHash: hash, TextHash: textHash, Answers: answers };
}

/** Gives {rater, entries}, as `Notebook.merge` takes them, or throws a Refusal. */
async function readRatings(chosen) {
  requireForm(chosen.size <= LARGEST_FILE_BYTES);
  const file = await chosen.text().then(JSON.parse).catch(() => null);
  requireForm(file?.Format === FILE_FORMAT && typeof file.Rater === "string" && tidyName(file.Rater));
  requireForm([file.Questions, file.Groups ?? [], file.Ratings].every(isListOfObjects));
  const questions = questionsOf(file);
  const subjects = new Map(PAGE.subjects.map(({ hash }, subject) => [hash, subject]));
  const strangers = file.Ratings.filter((rating) => !subjects.has(rating.SubjectHash)).length;
  if (strangers) {
    throw new Refusal(`it rates ${plural(strangers, "subject")} that this page lacks, or has in another version.`);
  }

  const entries = file.Ratings.flatMap(({ SubjectHash, Answers }) => {
    requireForm(isListOfObjects(Answers));
    return Answers.map((saved) => {
      const question = questions.get(saved.Key);
      requireForm(question !== undefined);
      return { subject: subjects.get(SubjectHash), question, entry: entryOf(saved, PAGE.questions[question]) };
    });
  });
  return { rater: file.Rater, entries };
}

/** The position on this page of each of the file's questions, by key. */
function questionsOf(file) {
  const positions = new Map(PAGE.questions.map(({ key }, question) => [key, question]));
  const rubric = `the rubric “${file.Rubric}”`;
  if (file.InstructionsHash !== PAGE.instructionsHash) {
    throw new Refusal(`it is for ${rubric}, with other instructions than this page has.`);
  }
  for (const { Key, Hash } of file.Questions) {
    const asked = PAGE.questions[positions.get(Key)];
    if (!asked) throw new Refusal(`it is for ${rubric}, whose question “${Key}” this page does not ask.`);
    if (asked.hash !== Hash) throw new Refusal(`it is for ${rubric}, with another wording of “${titleOf(asked)}”.`);
  }
  for (const { Key, Hash } of file.Groups ?? []) {
    const group = GROUPS.get(Key);
    if (group && group.hash !== Hash) {
      throw new Refusal(`it is for ${rubric}, with another wording of “${nameOf(group)}”.`);
    }
  }
  return new Map(file.Questions.map(({ Key }) => [Key, positions.get(Key)]));
}

function entryOf({ Answer, Comment, Evidence, At }, question) {
  const entry = { answer: Answer ?? null, comment: Comment ?? "", evidence: Evidence ?? [], at: Date.parse(At) };
  const isASpan = ({ Quote, Start, End }) => typeof Quote === "string" && Start >= 0 && End - Start === lengthOf(Quote);
  // N/A may have been given before the question became a gate, which is no new wording.
  requireForm(entry.answer === null || entry.answer === NOT_APPLICABLE || isOnScale(question, entry.answer));
  requireForm(typeof entry.comment === "string" && entry.at > 0);
  requireForm(isListOfObjects(entry.evidence) && entry.evidence.every(isASpan));
  return entry;
}

function isListOfObjects(value) {
  return Array.isArray(value) && value.every((item) => item && typeof item === "object");
}

function requireForm(holds) {
  if (!holds) throw new Refusal(NOT_A_SAVED_FILE);
}
