"""The checker's options, and arrays that hold no values."""

import json
import pickle
import signal
import threading

import isakit
import numpy as np
import pytest


@pytest.fixture
def tracked(kernels):
    return isakit.load(kernels / "tracked-gfx1100.hsaco")


def test_adding_to_an_empty_array_is_a_finding(tracked):
    add, out, ones = tracked.kernel("add"), isakit.empty(64, np.uint32), np.ones(64, np.uint32)
    out[:63] = 0
    with pytest.raises(isakit.CheckError, match="never-written offset 252 of argument 0") as raised:
        add.launch(1, 64, out, ones, check=True)
    [finding] = raised.value.findings
    assert finding.kind == "uninitialized"
    assert (finding.site.wave, finding.site.lane, finding.site.source.line) == (1, 31, 8)
    assert "load" in finding.earlier.disassembly

    mended = isakit.empty(64, np.uint32)
    tracked.kernel("fill").launch(1, 64, mended)
    add.launch(1, 64, mended, ones, check=True)
    assert list(mended) == list(range(2, 66))


def test_an_unwritten_value_counts_only_where_it_is_used(tracked):
    out, half = isakit.empty((8, 8), np.uint32), isakit.empty(64, np.uint32)
    half[:32] = 1
    tracked.kernel("first_half").launch(1, 64, out, half, check=True)
    with pytest.raises(isakit.CheckError, match="offset 128 of argument 1"):
        tracked.kernel("copy").launch(1, 64, out, half, check=True)


def test_a_suppression_file_leaves_findings_out(tracked, tmp_path):
    def launch(**options):
        # The kernel reads what nothing wrote, and writes past the end.
        arrays = np.zeros(63, np.float32), isakit.empty(64, np.float32)
        return tracked.kernel("scale").launch(1, 64, *arrays, **options)

    known = tmp_path / "known.toml"
    known.write_text("[[suppress]]\nkernel = 'scale'\n")
    assert launch(check=True, suppress=known).findings == ()
    with isakit.checking(suppress=[known]):
        assert launch().findings == ()
    known.write_text("[[suppress]]\nkind = 'out of bounds'\n")
    with pytest.raises(isakit.CheckError) as raised:
        launch(check=True, suppress=known)
    assert [finding.kind for finding in raised.value.findings] == ["uninitialized"]
    known.write_text("[[suppress]]\nkernal = 'scale'\n")
    with pytest.raises(ValueError, match=r"known\.toml"):
        launch(check=True, suppress=known)


def test_findings_can_be_written_as_sarif(tracked):
    with pytest.raises(isakit.CheckError) as raised:
        tracked.kernel("add").launch(1, 64, isakit.empty(64, np.uint32), np.ones(64, np.uint32), check=True)
    [finding] = pickle.loads(pickle.dumps(raised.value)).findings
    log = json.loads(isakit.sarif([finding]))
    [result] = log["runs"][0]["results"]
    assert (log["version"], result["ruleId"], result["level"]) == ("2.1.0", "uninitialized", "error")
    assert result["message"]["text"] == finding.message
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("tracked.c", 8)
    assert "load" in result["relatedLocations"][0]["message"]["text"]


def test_sarif_names_the_code_where_there_is_no_source_line(unwaiting, tmp_path, monkeypatch):
    def place(code):
        out = np.zeros(4, np.uint32)
        report = (
            isakit.load(code).kernel("echo").launch(1, 1, out, bytes(16), check=True, ignore=["missing wait"])
        )
        result = json.loads(isakit.sarif(report.findings))["runs"][0]["results"][0]
        assert result["ruleId"] == "missing-wait/pending-load"
        return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "echo.hsaco").write_bytes(unwaiting)
    assert [place(tmp_path / "echo.hsaco"), place(unwaiting)] == ["echo.hsaco", "echo"]


def test_an_interrupted_launch_shows_its_findings(tracked, capsys):
    threading.Timer(0.5, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        tracked.kernel("store_and_wait").launch(
            1, 64, np.zeros(63, np.uint32), np.zeros(1, np.uint32), check=True
        )
    assert capsys.readouterr().err.startswith("out of bounds: ")
