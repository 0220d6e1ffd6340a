"""What pages and sheets tell a person of a subject's files and documents."""

from collections.abc import Sequence

from rubric_engine.subjects.parts import LEFT_OUT_IN_WORDS, File, Page


def why_not_shown(file: File) -> str | None:
    """None if it has a text or an image."""
    if file.left_out:
        return f"left out: {LEFT_OUT_IN_WORDS[file.left_out]}"
    if file.is_binary:
        return "unread" if file.is_unread else "only listed: has no words"
    return None


def page_noun(pages: Sequence[Page]) -> str:
    """What a document's numbers count. One with no numbers has sections."""
    first = next((page for page in pages if page.number), None)
    if first is None:
        return "section"
    return next((noun for noun in ("slide", "sheet") if (first.label or "").endswith(noun)), "page")


def page_heading(page: Page, noun: str) -> str:
    """Such as "Slide 2, speaker notes" or "Footnotes"."""
    words = [page.number and f"{noun} {page.number}", page.label != noun and page.label, page.is_scan and "scanned"]
    heading = ", ".join(each for each in words if isinstance(each, str))
    return heading[:1].upper() + heading[1:]
