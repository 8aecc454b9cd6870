import json

import pytest

TESTS = """
import isakit, numpy as np, pytest

def launch(target, name):
    kernel = isakit.load(f"{kernels}/bugs-{{target}}.hsaco").kernel(name)
    kernel.launch(2, 128, np.arange(256, dtype=np.uint32), np.zeros(256, np.uint32), 1)

def test_default(isakit_target):
    launch(isakit_target, "lds_read_after_write")

@pytest.mark.isakit("gfx1030", "gfx1200", ignore=["race"])
def test_ignoring(isakit_target):
    launch(isakit_target, "lds_read_after_write")

@pytest.mark.isakit("gfx1100", check=False)
def test_unchecked():
    launch("gfx1100", "lds_read_after_write")

@pytest.mark.isakit
def test_marked():
    launch("gfx1100", "lds_half_filled")

def test_other():
    launch("gfx1100", "lds_read_after_write")
"""


@pytest.fixture
def outcomes(pytester, kernels):
    pytester.makepyfile(TESTS.format(kernels=kernels))

    def run(*options):
        reports = pytester.inline_run(*options).listoutcomes()
        return [sorted(report.head_line.removeprefix("test_") for report in some) for some in reports]

    return run


def test_tests_run_checked_on_their_targets(outcomes):
    passed, skipped, failed = outcomes()
    assert passed == ["ignoring[gfx1030]", "ignoring[gfx1200]", "other", "unchecked[gfx1100]"]
    assert (skipped, failed) == ([], ["default[gfx942]", "marked[gfx942]"])


def test_the_configuration_gives_the_default(outcomes, pytester):
    pytester.makeini("[pytest]\nisakit_targets = gfx1030 rdna3")
    assert outcomes("-k", "test_marked")[2] == ["marked[gfx1030]", "marked[gfx1100]"]


def test_the_command_line_chooses(outcomes):
    passed, skipped, failed = outcomes("--isakit-target", "gfx1200,gfx942", "-k", "not test_marked")
    assert (passed, skipped) == (["ignoring[gfx1200]", "other"], ["unchecked[none]"])
    assert failed == ["default[gfx1200]", "default[gfx942]"]


def test_the_findings_that_fail_tests_are_written_as_sarif(outcomes, pytester):
    def rules(*options):
        outcomes("--isakit-sarif", "out/found.sarif", *options)
        [run] = json.loads((pytester.path / "out/found.sarif").read_text())["runs"]
        return {result["ruleId"] for result in run["results"]}

    assert rules() == {"race", "uninitialized"}
    assert rules("-k", "test_ignoring") == set()


def test_an_unknown_target_is_wrong_usage(pytester):
    result = pytester.runpytest("--isakit-target", "gfx9999")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*--isakit-target*gfx9999*"])
