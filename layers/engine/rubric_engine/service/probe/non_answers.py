"""A subject with all of its answer taken away. What was asked stays."""

from rubric_engine.subjects.parts import ChatMessage, ImagePart, TextPart, ToolResultPart
from rubric_engine.subjects.subject import Subject


def answering_only(subject: Subject, words: str) -> Subject:
    """`words` take the place of the text and of each of the assistant's turns. Its calls, files and images go."""
    messages = subject.messages and _turns_saying(subject.messages, words)
    is_said_in_a_turn = any(message.role == "assistant" for message in messages or ())
    emptied = subject.replace(
        text="" if is_said_in_a_turn and not subject.text else words,
        messages=messages or None,
        files=None if subject.files is None else [],
    )
    return _with_only_the_images_given(emptied)


def _turns_saying(messages: list[ChatMessage], words: str) -> list[ChatMessage]:
    turns: list[ChatMessage] = []
    for message in messages:
        if message.role == "assistant":
            is_the_same_turn = bool(turns) and turns[-1].role == "assistant"
            turns += [] if is_the_same_turn else [message.replace(parts=[TextPart(type="Text", text=words)])]
        elif message.role != "tool" and not _holds_only_results(message):
            turns.append(message.replace(parts=[each for each in message.parts if each.type != "ToolResult"]))
    return turns


def _holds_only_results(message: ChatMessage) -> bool:
    """Some providers give a tool's result, and its images, in a message of the user's."""
    has_results = any(isinstance(part, ToolResultPart) for part in message.parts)
    return has_results and not any(isinstance(part, TextPart) for part in message.parts)


def _with_only_the_images_given(subject: Subject) -> Subject:
    """Those of the context and of the messages that are left, numbered anew."""
    parts = (part for message in subject.messages or () for part in message.parts)
    shown = {part.image for part in parts if isinstance(part, ImagePart)}
    kept = [position for position, image in enumerate(subject.images) if position in shown or not image.is_judged]
    numbers = {old: new for new, old in enumerate(kept)}

    def renumbered(message: ChatMessage) -> ChatMessage:
        parts = [
            part.replace(image=numbers[part.image]) if isinstance(part, ImagePart) else part for part in message.parts
        ]
        return message.replace(parts=parts)

    return subject.replace(
        images=[subject.images[position] for position in kept],
        messages=subject.messages and [renumbered(message) for message in subject.messages],
    )
