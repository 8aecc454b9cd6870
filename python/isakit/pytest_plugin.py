"""Runs a test once for each target, with the checker on. Installing isakit gives pytest this plugin."""

import sys
from collections.abc import Collection, Generator, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path

import pytest

from . import _native
from ._errors import CheckError, Fault, TargetError
from ._processor import Processor
from ._reports import FindingKind
from ._scopes import Paths, checking

DEFAULT_TARGETS = ["gfx942"]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("isakit").addoption(
        "--isakit-target", action="append", metavar="T[,T...]", help="the emulated GPUs to run tests on"
    )
    parser.getgroup("isakit").addoption(
        "--isakit-sarif",
        metavar="FILE",
        help="also write the findings that fail tests to this file, as SARIF",
    )
    parser.addini("isakit_targets", "the emulated GPUs of tests that name none", "args", DEFAULT_TARGETS)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "isakit(*targets, check=True, **options): run the test on each of these emulated GPUs"
    )
    try:
        _processors(config.getoption("--isakit-target") or [])
    except TargetError as error:
        raise pytest.UsageError(f"--isakit-target: {error}") from None
    if path := config.getoption("--isakit-sarif"):
        config.pluginmanager.register(_SarifWriter(config.invocation_params.dir / path))


class _SarifWriter:
    """Collects findings through the tests' reports, because pytest-xdist sends those to the main process."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # The keys are the findings in their order, without repeats.
        self._entries: dict[str, None] = {}

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, call: pytest.CallInfo[None]
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.failed and call.excinfo and isinstance(error := call.excinfo.value, CheckError | Fault):
            vars(report)["isakit_findings"] = [finding._sarif for finding in error.findings]
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._entries |= dict.fromkeys(getattr(report, "isakit_findings", ()))

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if not hasattr(session.config, "workerinput"):
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._path.write_bytes(_native.sarif(list(self._entries)))


def _processors(lists: Collection[str]) -> list[str]:
    names = [name for names in lists for name in names.replace(",", " ").split()]
    return list(dict.fromkeys(Processor.named(name).name for name in names))


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marker = metafunc.definition.get_closest_marker("isakit")
    if marker is None and "isakit_target" not in metafunc.fixturenames:
        return
    chosen = _processors(metafunc.config.getoption("--isakit-target") or [])
    if own := _processors(marker.args if marker else []):
        targets = [name for name in own if name in chosen or not chosen]
    else:
        targets = chosen or _processors(metafunc.config.getini("isakit_targets"))
    left_out = pytest.param(None, id="none", marks=pytest.mark.skip(reason=f"it is for {', '.join(own)}"))
    metafunc.parametrize("_isakit_gpu", targets or [left_out], indirect=True)


@pytest.fixture(autouse=True)
def _isakit_gpu(request: pytest.FixtureRequest) -> Iterator[str | None]:
    """Every test has it, as a mark cannot ask for a fixture. It does nothing unless it was given a target."""
    target, marker = getattr(request, "param", None), request.node.get_closest_marker("isakit")
    with _emulating(target, **(marker.kwargs if marker else {})) if target else nullcontext():
        yield target


@pytest.fixture
def isakit_target(_isakit_gpu: str) -> str:
    """The name of the emulated GPU. Launches are checked, and Triton's kernels run on it."""
    return _isakit_gpu


def _emulating(
    target: str,
    *,
    check: bool = True,
    ignore: Collection[FindingKind] = (),
    strict: bool = False,
    suppress: Paths = (),
) -> ExitStack:
    with ExitStack() as stack:
        if check:
            stack.enter_context(checking(ignore=ignore, strict=strict, suppress=suppress))
        if "triton" in sys.modules:
            from .triton import activate

            stack.enter_context(activate(target))
        return stack.pop_all()
