"""The sections that an agent is shown but does not judge, with a tag for each earlier message and each passage."""

from dataclasses import replace

from rubric_engine.evaluators.agent.sections import Sections
from rubric_engine.subjects.layout import tagged_texts
from rubric_engine.subjects.passages import Passage, passage_tag
from rubric_engine.subjects.subject import Subject


class TaggedSections(Sections):
    """The tags stay out of the texts, so that no search finds the nonce and no window cuts through it."""

    def __init__(self, subject: Subject, nonce: str) -> None:
        super().__init__(subject, nonce)
        tagged = {
            name.lower(): [(tag, Passage(text)) for tag, text in tagged_texts(messages, nonce)]
            for name, messages in subject.earlier_messages.items()
        }
        tagged["context"] = [(passage_tag(nonce, each.context), each) for each in subject.context_passages]
        self._tags = {id(passage): tag for pairs in tagged.values() for tag, passage in pairs}
        for position, section in enumerate(self.context):
            if section.name in tagged:
                divided = replace(section, passages=[passage for _, passage in tagged[section.name]])
                self.context[position] = self.all[position] = divided

    def passage_tag(self, passage: Passage) -> str | None:
        return self._tags.get(id(passage)) or super().passage_tag(passage)
