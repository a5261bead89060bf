"""The runner, with a script in place of a GoogleTest program."""

import sys

from tests.suites import gtest

PROGRAM = r"""
import os, sys, time
if sys.argv[1] == "--gtest_list_tests":
    print("banner\n  indented\nsuite.\n  passes  # GetParam() = 1\n  DISABLED_off\nDISABLED_suite.\n  other")
    sys.exit()
names = sorted(open(sys.argv[1].partition("=")[2]).read().strip().partition("=")[2].split(":"))
for name in names:
    print(f"[ RUN      ] {name}\nsaid by {name}", flush=True)
    if name == "a.crashes":
        os._exit(9)
    if name == "b.hangs":
        time.sleep(60)
    print({"c.fails": "[  FAILED  ]", "d.skips": "[  SKIPPED ]"}.get(name, "[       OK ]"), f"{name}, where")
if "c.fails" in names:
    sys.exit("[  FAILED  ] c.fails")
sys.exit(3 * ("f.spoils_the_exit" in names))
"""
COMMAND = [sys.executable, "-S", "-c", PROGRAM]


def outcomes(*names):
    return [result[:2] for result in gtest.run(COMMAND, names, patience=3)]


def test_listing():
    assert list(gtest.cases_of(COMMAND)) == [("suite.passes", "1")]


def test_it_carries_on_past_crashes_and_hangs():
    assert outcomes("a.crashes", "b.hangs", "c.fails", "d.skips", "e.passes") == [
        ("a.crashes", "crashed"),
        ("b.hangs", "hung"),
        ("c.fails", "failed"),
        ("d.skips", "skipped"),
        ("e.passes", "passed"),
    ]


def test_a_crash_after_the_last_case_counts():
    assert outcomes("f.spoils_the_exit") == [("f.spoils_the_exit", "passed"), (gtest.OUTSIDE, "crashed")]
