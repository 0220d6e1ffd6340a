"""Drives a rating page as a rater does.

    rater = Rater(tab, page).start("first")
    rater.rate_all(lambda subject_id: {"accuracy": "Meets", "share": 40})
    saved = rater.reload().save(tmp_path)

`tab` is the fixture of `tests.support.browser`. Storage outlasts a test, and is kept by page and by name.
"""

import base64
import json
import re
import zlib

from rubric_engine.subjects.blinding import unmasked_id
from tests.support.browser import BROWSER

_SELECT = """([first, last]) => {
  const nodes = [];
  const walker = document.createTreeWalker(document.getElementById("subject"), NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    if (walker.currentNode.parentElement.closest(".judged .text")) nodes.push(walker.currentNode);
  }
  const [from, to] = [first, last].map((words) => nodes.findLast((node) => node.data.includes(words)));
  getSelection().setBaseAndExtent(from, from.data.lastIndexOf(first), to, to.data.lastIndexOf(last) + last.length);
}"""

_PRESS_SAVE_AND_READ_THE_DOWNLOAD = """async () => {
  const [address, click] = [URL.createObjectURL, HTMLAnchorElement.prototype.click];
  let content, name;
  URL.createObjectURL = (blob) => address((content = blob));
  HTMLAnchorElement.prototype.click = function () { name = this.download; };
  document.getElementById("save").click();
  [URL.createObjectURL, HTMLAnchorElement.prototype.click] = [address, click];
  return [name, await content.text()];
}"""


def all_that_it_holds(page):
    """A page's file, followed by its compressed chunks as text."""
    content = page.read_text()
    chunks = re.findall(r'id="box-\d+">([^<]*)', content)
    return content + "".join(zlib.decompress(base64.b64decode(chunk)).decode() for chunk in chunks)


class Rater:
    def __init__(self, tab, page):
        self.tab = tab
        tab.goto(page.as_uri())
        data = json.loads(tab.locator("#data").text_content())
        masked = [(each["MaskedID"], each["Hash"]) for each in data["Subjects"]]
        self.ids = masked if data["HasPairs"] else [unmasked_id(*each) for each in masked]
        self.keys = [each["Key"] for each in data["Questions"]]

    def start(self, name):
        """Whoever was rating in this tab makes way."""
        if self.tab.is_visible("#panes"):
            self.tab.click("#menu")
            self.tab.click("#change-rater")
        self.tab.fill("#name", name)
        self.tab.keyboard.press("Enter")
        return self._ready()

    def go_to(self, subject_id):
        number = self.ids.index(subject_id) + 1
        ahead = number - int(self.tab.inner_text("#subject-title").split()[1])
        if abs(ahead) == 1:
            self.tab.click("#next" if ahead > 0 else "#previous")
        elif ahead:
            self.tab.click("#jump")
            self.tab.fill("#search", str(number))
            self.tab.locator(".subject-row").first.click()
        return self._ready()

    def card(self, key):
        return self.tab.locator(".question").nth(self.keys.index(key))

    def rate(self, subject_id, answers, comments=None):
        """A text is a level to click, and a number is clicked if it is listed and otherwise typed."""
        self.go_to(subject_id)
        for key, answer in answers.items():
            box = self.card(key).locator(".number-box input")
            if isinstance(answer, str):
                self.card(key).locator(f"input[value={json.dumps(answer, ensure_ascii=False)}]").check()
            elif box.count():
                box.fill(f"{answer:g}")
            else:
                self.card(key).locator(f'input[value="{answer:g}"]').check()
        for key, comment in (comments or {}).items():
            self.card(key).locator("textarea").fill(comment)
        return self

    def rate_all(self, answers_for):
        for subject_id in self.ids:
            self.rate(subject_id, answers_for(subject_id))
        return self

    def select(self, first, last=None):
        """From the last place where `first` stands in what is judged, to the end of the last `last`."""
        self.tab.evaluate(_SELECT, [first, last or first])
        return self

    def quote(self, key, first, last=None):
        self.select(first, last)
        self.tab.select_option("#quoted-for", index=self.keys.index(key))
        self.tab.click("#quote")
        return self

    def answers(self):
        """What the open subject's cards show, by key."""
        shown = "(cards) => cards.map((card) => card.querySelector(':checked[type], .number-box input')?.value || null)"
        return dict(zip(self.keys, self.tab.locator(".question").evaluate_all(shown), strict=True))

    def reload(self):
        self.tab.reload()
        return self._ready()

    def save(self, folder, name=None):
        """Gives the path of the downloaded file."""
        if BROWSER == "firefox":  # It writes the file, but Playwright is not told of it.
            suggested, content = self.tab.evaluate(_PRESS_SAVE_AND_READ_THE_DOWNLOAD)
            (folder / (name or suggested)).write_text(content, "utf-8")
            return folder / (name or suggested)
        with self.tab.expect_download() as download:
            self.tab.click("#save")
        path = folder / (name or download.value.suggested_filename)
        download.value.save_as(path)
        return path

    def reopen(self, path):
        """Gives what the page says of the file."""
        self.tab.set_input_files("#saved-file", path)
        self.tab.locator("#message").filter(has_text=path.name).filter(has_text="opened").wait_for()
        return self.tab.inner_text("#message")

    def _ready(self):
        self.tab.locator("#subject .viewer").first.wait_for()
        return self


class Chooser(Rater):
    """Drives a page of pairs. A choice is `Tie`, or some words of the answer to choose."""

    def choose_all(self, choices, comment=None):
        for pair in self.ids:
            sides = {key: self.go_to(pair)._side_with(words) for key, words in choices.items()}
            self.rate(pair, sides, {self.keys[0]: comment} if comment else None)
        return self

    def press_all(self, words):
        """Answers each pair's first question by keyboard."""
        for pair in self.ids:
            self.tab.keyboard.press(self.go_to(pair)._side_with(words)[0].lower())
        return self

    def _side_with(self, words):
        if words == "Tie":
            return words
        side = self.tab.locator(".pair-side").filter(has_text=words)
        return side.get_attribute("aria-label").removeprefix("Answer ")
