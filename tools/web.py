"""Builds the front end in `web/`, or checks it: `python -m tools.web build` or `check`.

The types are generated from the records that the pages hold. They and the bundle are committed, so that installing
the package needs no Node.
"""

import json
import os
import subprocess
import sys
from pkgutil import resolve_name

from pydantic.json_schema import models_json_schema

from tools import conda
from tools.paths import ROOT

WEB = ROOT / "web"
RECORDS = [
    # The report
    "rubric_engine.rendering.pages.report.page:ReportPage",
    "rubric_engine.rendering.pages.report.entries:ReportEntry",
    "rubric_engine.rendering.pages.report.entries:EntryLegend",
    "rubric_engine.rendering.pages.report.rows:ReportRow",
    "rubric_engine.rendering.pages.report.rows:EvaluationDetails",
    "rubric_engine.rendering.pages.report.rows:CriterionOutline",
    "rubric_engine.rendering.pages.report.calls:ShownCalls",
    "rubric_engine.rendering.pages.report.calls:ShownPrompt",
    # The rating page
    "rubric_engine.rendering.pages.rating:RatingPage",
    "rubric_engine.rendering.pages.viewer:ShownSubject",
    "rubric_engine.rubrics.results:Evidence",
    # The comparison
    "rubric_engine.rendering.pages.comparison:ComparisonPage",
    "rubric_engine.rendering.pages.comparison:ComparedEvaluation",
    # The leaderboard
    "rubric_engine.rendering.pages.ranking:RankPage",
    "rubric_engine.rendering.pages.ranking:PairReason",
    # Agreement and the trend
    "rubric_engine.rendering.pages.agreement:AgreementPage",
    "rubric_engine.rendering.pages.preference_agreement:PreferenceAgreementPage",
    "rubric_engine.rendering.pages.preference_agreement:ChoiceReason",
    "rubric_engine.rendering.pages.trend:TrendPage",
    "rubric_engine.rendering.pages.trend:ExampleReason",
]


def npm(*arguments: str, given: str | None = None) -> None:
    programs = conda.node_programs()
    environment = os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"}
    command = [str(programs / "npm"), "--silent", *arguments]
    if subprocess.run(command, cwd=WEB, env=environment, input=given, text=True, check=False).returncode:
        sys.exit(f"Failed in web/: npm {' '.join(arguments)}")


def install_packages() -> None:
    installed = WEB / "node_modules" / ".package-lock.json"
    if not installed.exists() or installed.stat().st_mtime < (WEB / "package-lock.json").stat().st_mtime:
        print("Installing the front end's tools from npm (about 100 MB) into web/node_modules", file=sys.stderr)
        npm("ci", "--ignore-scripts")


def records_schema() -> str:
    _, schema = models_json_schema([(resolve_name(name), "serialization") for name in RECORDS])
    return json.dumps(schema)


def main(action: str) -> None:
    install_packages()
    npm("run", "build", "--", action, given=records_schema())
    if action == "check":
        npm("run", "lint")


if __name__ == "__main__":
    main(*sys.argv[1:])
