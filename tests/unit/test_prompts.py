import pytest

from rubric_engine import Rubric, errors
from rubric_engine.prompts import sandbox
from rubric_engine.prompts.prompt import Prompt, shipped_prompts
from rubric_engine.prompts.renderer import Renderer
from rubric_engine.prompts.trial import check_prompt

DOUBLING = "{% set a = 'x' * 1000 %}" + "{% set a = a ~ a %}" * 40
NESTING = "{% set a = ['x'] %}" + "{% set a = [a, a] %}" * 60 + "{{ a }}"


def prompt(template, role=None):
    return Prompt(name="p", template=template, role=role)


@pytest.mark.parametrize(
    ("template", "role", "message"),
    [
        ("{{ Critrion.Name }}", None, "Did you mean 'Criterion'"),
        ("{% if false %}{{ Critrion }}{% endif %}", None, "'Critrion' is undefined"),
        ("{{ Criterion.Nmae }}", "Criterion", "Nmae"),
        ("{{ Criterion.Weight }}", "Criterion", "Weight"),
        ("Judge {{ Criteria | length }}.", "Evaluator", "judgePrompt"),
        ("{% if Mode == 'SinglePass' %}{{ judgePrompt }}{% endif %}", None, "judgePrompt"),
        ("{{ Input }}{{ Reference }}{{ Data }}{{ Text }}", "Frame", "Nonce"),
        ("{{ Nonce }}{{ Text }}{{ Nonce }}", "Frame", "each of Input"),
        ("one\n{% if %}", None, "line 2"),
        ("{{ ''.__class__ }}", None, "unsafe"),
        ("{% include 'x' %}", None, "only the tags"),
        ("{% macro m() %}{{ m() }}{% endmacro %}", None, "only the tags"),
    ],
)
def test_a_broken_prompt_is_refused_when_it_is_saved(template, role, message):
    with pytest.raises(errors.InvalidPrompt, match=message):
        check_prompt(prompt(template, role))


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'a' * 10**10 }}",
        "{{ [1] * 10**10 }}",
        "{{ 'a' | center(10**10) }}",
        "{{ 'a'.center(10**10) }}",
        "{{ '%10000000000s' % 'a' }}",
        "{{ '{:10000000000}'.format('a') }}",
        "{{ '%10000000000s' is odd }}",
        "{{ 'a\\nb' | indent(10**10) }}",
        "{{ 9**9**9 }}",
        "{{ ('a' * 99999) | replace('a', 'b' * 99999) }}",
        "{{ range(99999) | join('b' * 99999) }}",
        "{% for a in range(99999) %}" * 3 + "{% endfor %}" * 3,
        "{% for a in range(9) %}" * 50 + "{% endfor %}" * 50,
        "{% for a in range(99999) %}" + "x" * 999 + "{% endfor %}",
        "{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}",
        "x" * (64 * 1024 + 1),
        DOUBLING,
        NESTING,
    ],
    ids=lambda template: template[:40],
)
def test_a_template_that_would_run_away_is_refused(template):
    with pytest.raises((errors.LimitExceeded, errors.InvalidPrompt), match="Prompt 'p'"):
        check_prompt(prompt(template))


def test_ordinary_jinja_works():
    template = (
        "{% for k, v in d.items() if v is odd %}{{ loop.index }}{{ k | upper }}={{ (v / 3) | round(2) }} {% endfor %}"
    )
    assert (
        sandbox.render(prompt(template + "{{ '-' * 3 }}{{ s | tojson }}"), {"d": {"a": 1, "b": 2}, "s": "é<"})
        == '1A=0.33 ---"é<"'
    )


def test_the_shipped_prompts_render_the_largest_rubric_with_every_key_and_label_and_no_weight():
    for each in shipped_prompts().values():
        check_prompt(each)
    criteria = [{"Key": f"key-{n}", "Scale": "MeetsPartialMiss", "Weight": 7.25, "Gate": 0.375} for n in range(3000)]
    rubric = Rubric(name="r", criteria=criteria, pass_threshold=0.625)
    text = Renderer(rubric, shipped_prompts()).evaluator(rubric.judged_keys, "SinglePass", False)
    assert all(word in text for word in ('"key-0"', '"key-2999"', "Miss", "Partial", "Meets"))
    assert not any(number in text for number in ("7.25", "0.375", "0.625"))
