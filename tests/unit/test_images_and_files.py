"""Images and deliverables: what is read, what is refused, and that bytes never become text."""

import json
import os

import pytest
from PIL import Image

from rubric_engine import Subject
from rubric_engine.errors import InvalidSubject, LimitExceeded
from rubric_engine.files.subjects.checked import checked_subjects
from rubric_engine.files.subjects.given import one_subject
from rubric_engine.files.subjects.rows import SubjectColumns
from rubric_engine.parsing import read_stored
from rubric_engine.subjects.quotes import cite
from tests.support.swatches import data_uri, encoded, picture

PNG = picture("red")
ENCODED, URI = encoded(PNG), data_uri(PNG)
ADDRESS = "https://example.com/a.png"


def said(part):
    return [{"role": "user", "content": [{"type": "text", "text": "What is this?"}, part]}]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "data" / "work" / "src").mkdir(parents=True)
    (tmp_path / "data" / "a.png").write_bytes(PNG)
    (tmp_path / "data" / "work" / "src" / "main.py").write_text("print('hi')\n")
    (tmp_path / "private").mkdir()
    (tmp_path / "private" / "b.png").write_bytes(PNG)
    return tmp_path / "data"


@pytest.fixture
def read(folder):
    def read(**fields):
        (folder / "s.jsonl").write_text(json.dumps({"ID": "a"} | fields))
        with checked_subjects(folder / "s.jsonl", SubjectColumns()) as subjects:
            [subject] = subjects
        return subject

    return read


SPELLINGS = [
    said({"type": "image_url", "image_url": {"url": URI, "detail": "low"}}),
    said({"type": "input_image", "image_url": URI}),
    said({"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}),
    said({"image": {"format": "png", "source": {"bytes": ENCODED}}}),
    said({"image": {"format": "png", "source": {"bytes": PNG}}}),
    said({"type": "tool_result", "content": [{"type": "image", "data": ENCODED, "mimeType": "image/png"}]}),
    [{"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": ENCODED}}]}],
    [{"role": "user", "parts": [{"type": "blob", "modality": "image", "content": ENCODED}]}],
    [{"role": "user", "content": "What is this?", "images": [ENCODED]}],
    [{"role": "tool", "content": json.dumps({"screenshot": ENCODED})}],
    {"picture": {"bytes": PNG, "path": None}},
    f"Look: ![chart]({URI})",
    json.dumps(said({"image_url": URI})).replace("/", "\\/"),
    URI,
    ENCODED,
]


@pytest.mark.parametrize("field", ["Text", "Input", "Reference"])
@pytest.mark.parametrize("value", SPELLINGS, ids=range(len(SPELLINGS)))
def test_an_image_in_any_field_and_spelling_is_an_image_and_never_text(field, value):
    subject = one_subject({"Text": "t", field: value})
    assert [(image.data, image.is_judged) for image in subject.images] == [(PNG, field == "Text")]
    assert ENCODED[:16] not in subject.model_dump_json() + "".join(subject.parts.values())
    assert subject.shown("n")[field].count("<image 0 n>") == 1


@pytest.mark.parametrize("value", SPELLINGS, ids=range(len(SPELLINGS)))
def test_an_image_in_data_is_refused(value):
    with pytest.raises(InvalidSubject, match="Data: holds an image"):
        one_subject({"Text": "t", "Data": value})


@pytest.mark.parametrize("field", ["Text", "Input", "Reference"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (said({"type": "image_url", "image_url": {"url": ADDRESS}}), "by its address, and nothing is fetched"),
        (said({"type": "image", "source": {"type": "url", "url": ADDRESS}}), "by its address"),
        ([{"role": "user", "parts": [{"type": "uri", "modality": "image", "uri": "gs://b/k"}]}], "by its address"),
        (said({"type": "input_image", "file_id": "file-1"}), "only by an id"),
        (said({"image": {"format": "png", "source": {"s3Location": {"uri": "s3://b/k"}}}}), "by its address"),
        (
            said({"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": "!"}}),
            "base64",
        ),
        (said({"type": "input_audio", "input_audio": {"data": "AAAA", "format": "wav"}}), "sound"),
        (said({"type": "file", "file": {"file_id": "file-1"}}), "only by an id"),
        (said({"video": {"format": "mp4", "source": {"bytes": b"\0\0"}}}), "video"),
        (said({"type": "image_url", "image_url": {"url": URI[:-40]}}), "cut short"),
        (said({"type": "image_url", "image_url": {"url": "data:image/gif;base64,R0lG"}}), "not a PNG"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_media_that_cannot_be_shown_is_unread(field, value, cause):
    subject = one_subject({"Text": "t", field: value})
    [unread] = subject.unread
    assert (unread.field, cause in unread.reason) == (field.replace("Text", "Messages"), True)
    assert one_subject(subject.brief()).content_hash == subject.content_hash


@pytest.mark.parametrize(
    "fields",
    [
        {"Text": 'Write <img src="data:image/png;base64,iVBORw0KGgo..."> to embed it.'},
        {"Data": {"image_url": ADDRESS, "type": "image", "images": ["a.png"]}},
        {"Input": [{"role": "user", "content": "Draw an image", "images": []}]},
    ],
)
def test_talk_of_an_image_is_text(fields):
    assert one_subject({"Text": "t"} | fields).brief().items() >= fields.items()


def test_a_subject_that_was_stored_with_an_image_as_text_opens_as_it_was():
    fields = {"ID": "a", "Text": "t", "Input": SPELLINGS[0]}
    assert read_stored(Subject, json.dumps(fields), "stored").input == fields["Input"]


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "GIF"])
def test_an_image_is_known_by_its_bytes_and_has_to_be_whole(read, folder, kind):
    data = picture("blue", kind)
    (folder / "misnamed.png").write_bytes(data)
    assert [(each.format, each.data) for each in read(Images="misnamed.png").images] == [(kind.lower(), data)]
    (folder / "misnamed.png").write_bytes(data[:-9])
    with pytest.raises(InvalidSubject, match=r"line 1: Images\[1\]: 'misnamed.png' is a .* cut short"):
        read(Images=["a.png", "misnamed.png"])


def test_a_program_may_give_a_path_bytes_or_a_pillow_image(folder):
    given = [folder / "a.png", PNG, Image.open(folder / "a.png")]
    assert [image.data for image in one_subject({"Images": given}).images] == [PNG] * 3


def test_no_path_leaves_the_subjects_folder(read, folder):
    private = folder.parent / "private"
    (folder / "link.png").symlink_to(private / "b.png")
    (folder / "door").symlink_to(private)
    for path in ("../private/b.png", "..\\private\\b.png", str(private / "b.png"), "link.png", "door/b.png"):
        for fields in ({"Images": [path]}, {"Messages": said({"type": "image_url", "image_url": {"url": path}})}):
            with pytest.raises(InvalidSubject, match="leads outside"):
                read(**fields)
    (folder / "work" / "src" / "out").symlink_to(private)
    for path in ("..", "door", "work"):
        with pytest.raises(InvalidSubject, match="leads outside"):
            read(Files=path)


def test_a_folder_gives_its_text_its_images_and_the_names_of_the_rest(read, folder):
    work = folder / "work"
    (work / "chart.png").write_bytes(PNG)
    (work / "model.bin").write_bytes(b"\0\1\2" * 10)
    (work / "notes.txt").write_bytes("\ufeffCafé".encode())
    (work / "src" / "up").symlink_to(work)
    (work / ".git").mkdir()
    (work / ".git" / "HEAD").write_text("ref")
    os.mkfifo(work / "pipe")
    subject = read(Files="work")
    assert subject.parts["Text"].splitlines() == [
        "<files 4>",
        "<file chart.png>",
        "<image 0>",
        "<binary_file model.bin 30 bytes>",
        "<file notes.txt>",
        "Café",
        "<file src/main.py>",
        "print('hi')",
    ]
    assert [each.file for each in subject.unread] == ["model.bin"]
    quoted, pictured = cite(subject.passages, ["'hi'", "image 0"])[0]
    assert quoted.brief() == {"Quote": "'hi'", "File": "src/main.py", "Start": 6, "End": 10}
    assert (pictured.image, pictured.file, pictured.start) == (0, "chart.png", None)


def test_files_given_as_an_object_are_the_same_subject_as_their_folder(read):
    assert read(Files={"src/main.py": "print('hi')\n"}).content_hash == read(Files="work").content_hash


def test_an_image_of_the_input_is_no_evidence(read):
    subject = read(Text="A red square.", Input=said({"type": "image_url", "image_url": {"url": "a.png"}}))
    assert cite(subject.passages, ["image 0"]) == ([], 1)


@pytest.mark.parametrize(
    ("make", "most", "named"),
    [
        (lambda count: {"Images": ["a.png"] * count}, 20, "20 images"),
        (lambda count: {"Files": {f"{number}.txt": "" for number in range(count)}}, 2_000, "2,000 files"),
    ],
)
def test_a_limit_is_allowed_and_one_more_is_refused_by_name(read, make, most, named):
    assert not read(**make(most)).is_plain
    with pytest.raises(LimitExceeded, match=f"line 1: .*{named}"):
        read(**make(most + 1))


def test_a_large_text_file_is_refused_but_a_large_binary_one_is_only_listed(read, folder):
    with (folder / "work" / "big").open("wb") as file:
        file.truncate(2**30)
    assert read(Files="work").files[0].size == 2**30
    with (folder / "work" / "big").open("r+b") as file:
        file.write(b"a" * 10_000)
    with pytest.raises(LimitExceeded, match="50 MiB"):
        read(Files="work")


@pytest.mark.parametrize("fields", [{}, {"Input": "q"}, {"Images": []}, {"Input": URI}])
def test_a_subject_needs_something_to_judge(read, fields):
    with pytest.raises(InvalidSubject, match="Text"):
        read(**fields)
