"""A faithful quote is always found, and what is found has the quote's own letters and digits."""

import unicodedata

from hypothesis import given
from hypothesis import strategies as st

from rubric_engine.subjects.passages import Passage
from rubric_engine.subjects.quotes import cite, exact_span, loose_span

WORDS = st.lists(st.sampled_from(["we'll", "café", "e-mail", "15", "5", "1.5", "日本", "legal", "illegal"]), min_size=1)
STYLES = st.sampled_from(["{}", "**{}**", "_{}_", "`{}`", "[{}](https://x.test)"])
SPACES = st.sampled_from([" ", "\n", "  ", "\u00a0", " \u200b ", "\r\n", " " * 300])
NOISE = "ab15 .,*_`-'’\n\u0301é\u200b…한#>"


def letters(text):
    return [each for each in unicodedata.normalize("NFD", text) if unicodedata.category(each)[0] in "LNM"]


def typeset(data, word):
    if data.draw(st.booleans()):
        word = unicodedata.normalize("NFD", word).replace("'", "’").replace("-", "\u2011")
    return data.draw(STYLES).format(word) + data.draw(SPACES)


@given(WORDS, st.data())
def test_a_run_of_words_is_found_however_it_is_typeset(words, data):
    text = "".join(typeset(data, word) for word in words)
    start = data.draw(st.integers(0, len(words) - 1))
    quote = " ".join(words[start : data.draw(st.integers(start + 1, len(words)))])
    [span], dropped = cite([Passage(text)], [quote])
    assert (text[span.start : span.end], dropped) == (span.quote, 0)
    assert letters(span.quote.replace("https://x.test", "")) == letters(quote)


@given(WORDS, WORDS, st.data())
def test_words_that_the_text_does_not_have_in_that_order_are_never_found(words, quoted, data):
    text = "".join(typeset(data, word) for word in words)
    spans, _ = cite([Passage(text)], [" ".join(quoted)])
    assert bool(spans) == (f" {' '.join(quoted)} " in f" {' '.join(words)} ")


@given(st.text(NOISE, max_size=30), st.text(NOISE, max_size=5), st.booleans())
def test_any_match_is_the_texts_own_span_with_the_same_letters_and_digits(text, quote, whole_words):
    for start, end in filter(None, [exact_span(text, quote, whole_words), loose_span(text, quote, whole_words)]):
        assert text[start:end] != ""
        assert letters(text[start:end]) == letters(quote)
