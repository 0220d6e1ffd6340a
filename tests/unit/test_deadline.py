"""The deadline that every call runs under."""

import subprocess
import sys
import threading

import pytest

from rubric_engine.judging.deadline import within

AFTER_A_FORK = """
import os, threading
from rubric_engine.judging.deadline import within

within(30, int)
if os.fork() == 0:
    os._exit(within(30, lambda: 7))
print(os.waitstatus_to_exitcode(os.wait()[1]))
try:
    within(0.01, threading.Event().wait)
except TimeoutError:
    print("late")
"""


def test_an_answer_that_comes_too_late_reaches_no_later_call():
    release = threading.Event()
    with pytest.raises(TimeoutError):
        within(0.01, lambda: release.wait(30) and "late")
    assert within(30, lambda: "second") == "second"
    release.set()
    assert [within(30, lambda n=n: n) for n in range(20)] == list(range(20))


def test_an_exception_reaches_the_caller_and_calls_in_turn_start_no_more_threads():
    with pytest.raises(ZeroDivisionError):
        within(30, lambda: 1 / 0)
    before = set(threading.enumerate())
    assert {within(30, threading.current_thread) for _ in range(50)} <= before


def test_a_forked_process_can_call_and_an_abandoned_call_does_not_keep_the_process_alive():
    done = subprocess.run([sys.executable, "-c", AFTER_A_FORK], capture_output=True, text=True, timeout=90)
    assert done.stdout.split() == ["7", "late"]
