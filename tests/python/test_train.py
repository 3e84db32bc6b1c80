"""attn.train, which runs the command."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import tempfile

import pytest
from plain import assert_same_arrays

import attn

pytestmark = pytest.mark.usefixtures("command")


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """The folder of temporary files."""
    (folder := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.fixture
def brief(tiny):
    return tiny | {"updates": 20}


def test_it_learns(trained, sentences):
    found = attn.Model.load(trained).translate(sentences[0][:50])
    assert [best.text for best in found] == sentences[1][:50]


def test_lists_files_and_the_command_give_one_model(command, sentences, brief, tmp_path, scratch):
    paths = [tmp_path / name for name in ("source", "-target", "pairs", "model")]
    swapped = [f"{target}\t{source}" for source, target in zip(*sentences, strict=True)]
    for path, lines in zip(paths, (*sentences, swapped), strict=False):
        path.write_text("\n".join(lines), "utf-8")
    flags = [f"--{n.replace('_', '-')}" + f"={v}" * (v is not True) for n, v in brief.items()]
    files = "--source", paths[0], "--target", paths[1], "--model", paths[3]
    subprocess.run([command, "train", *files, *flags, "--no-tie-output"], check=True)
    expected = attn.Model.load(paths[3])

    broken = [line.replace(" ", "\n", 1).replace(" ", "\r\n") + "\n" for line in sentences[0]]
    for text in (
        {"source": sentences[0], "target": iter(sentences[1])},
        {"source": broken, "target": str(paths[1])},
        {"tsv": paths[2], "columns": (2, 1)},
    ):
        model = attn.train(**text, **brief, tie_output=False)
        assert_same_arrays(model.state_dict(), expected.state_dict())
    assert list(scratch.iterdir()) == []


def test_bfloat16_training_gives_a_float32_model(sentences, brief):
    exact, narrow = (attn.train(*sentences, **brief, precision=p) for p in ("float32", "bfloat16"))
    found, expected = (model.score(*sentences)[0].score for model in (narrow, exact))
    assert narrow.precision == "float32" and found != expected == pytest.approx(found, rel=0.05)


def test_records_go_to_a_function_and_a_file(sentences, brief, tmp_path, capfd):
    records, log = [], tmp_path / "log"
    valid = {"valid_source": sentences[0][:7], "valid_target": sentences[1][:7]}
    attn.train(*sentences, **valid, **brief, report_updates=10, progress=records.append, log=log)
    assert [record["event"] for record in records] == ["start", "update", "update", "epoch", "end"]
    assert records[0]["validation_pairs"] == 7
    assert list(map(json.loads, log.read_text().splitlines())) == records
    assert capfd.readouterr() == ("", "")


def test_progress_is_plain_lines_in_a_file_and_a_bar_in_a_notebook(
    sentences, brief, capsys, monkeypatch
):
    attn.train(*sentences, **brief, report_updates=10)
    shown = capsys.readouterr().err
    assert "\r" not in shown and "update 10/20" in shown and "epoch 1:" in shown
    assert "The model is in" not in shown
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    attn.train(*sentences, **brief, report_updates=10)
    shown = capsys.readouterr().err
    assert "\repoch 1 [##########----------]  50% loss " in shown and "\repoch 1:" in shown
    assert "update 10/20" not in shown


PROGRAM = """
import json, signal, sys, attn
signal.signal(signal.SIGINT, signal.default_int_handler)
sources, targets, options = json.loads(sys.argv[1])
try:
    attn.train(sources, targets, **options)
except KeyboardInterrupt:
    sys.exit(7)
"""


# A terminal signals the whole group, and a notebook may signal Python alone.
@pytest.mark.parametrize("send", [os.killpg, os.kill])
def test_ctrl_c_in_a_terminal_saves_a_checkpoint(sentences, tiny, scratch, send):
    options = tiny | {"updates": 10**6, "patience": 0, "report_updates": 5}
    ours, theirs = pty.openpty()
    words = [sys.executable, "-c", PROGRAM, json.dumps([*sentences, options])]
    with subprocess.Popen(words, stderr=theirs, start_new_session=True) as process:
        os.close(theirs)
        shown = b""
        while b"% loss" not in shown:
            shown += os.read(ours, 4096)
        send(process.pid, signal.SIGINT)
        while b"resume=True" not in shown:
            shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == 7

    (path,) = re.findall(r"model='(.*)', resume=True", shown.decode())
    updates = attn.Trainer.load(f"{path}.checkpoint").updates
    assert updates >= 5 and len(list(scratch.iterdir())) == 1
    options |= {"updates": updates + 3, "resume": True}
    attn.train(*sentences, path, **options)
    attn.train(*sentences, straight := scratch / "straight", **options)
    models = [attn.Trainer.load(f"{each}.checkpoint").model for each in (path, straight)]
    assert_same_arrays(*(model.state_dict() for model in models))


def test_exception_in_the_callers_function_stops_and_saves(sentences, tiny, tmp_path):
    def stop(record):
        if record["event"] == "epoch":
            raise LookupError

    with pytest.raises(LookupError):
        attn.train(*sentences, tmp_path / "model", **tiny, epochs=10**6, patience=0, progress=stop)
    assert attn.Trainer.load(tmp_path / "model.checkpoint").updates > 0


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"epoks": 3}, ValueError, "--epoks"),
        ({"cell": "GRU"}, ValueError, "--cell"),
        ({"target": None}, ValueError, "--target"),
        ({"target": ["Un.", ""]}, ValueError, "source: 1 sentences, but target: 2 sentences"),
        ({"target": [None]}, TypeError, r"target\[0\]: must be a str, not NoneType"),
        ({"target": "absent"}, RuntimeError, "absent.*No such file"),
        ({"target": ["a\0b"]}, RuntimeError, "target.*1.*NUL"),
    ],
)
def test_bad_arguments_are_named(scratch, arguments, error, message):
    with pytest.raises(error, match=message):
        attn.train(**{"source": ["One."], "target": ["Un."], "progress": False} | arguments)
    assert list(scratch.iterdir()) == []


def test_a_refused_training_loses_nothing(sentences, trained, tmp_path):
    (log := tmp_path / "log").write_text("kept")
    before = trained.read_bytes()
    with pytest.raises(RuntimeError, match="overwrite"):
        attn.train(*sentences, trained, log=log, progress=False)
    assert (trained.read_bytes(), log.read_text()) == (before, "kept")


def test_fine_tuning(trained, sentences):
    loud = [line.replace(".", " thé.") for line in sentences[1]]
    options = {"freeze": ["encoder.", "bridge."], "learning_rate": 0.01, "progress": False}
    tuned = attn.train(sentences[0], loud, init=trained, threads=1, **options)
    assert tuned.translate(["Red cat."])[0].text == "Rouge chat thé."
    kept = [each.get_parameter("bridge.weight") for each in (tuned, attn.Model.load(trained))]
    assert (kept[0] == kept[1]).all()


def test_rules_are_stored_as_translate_takes_them(sentences, brief):
    for split, remarks in (False, False), (True, True):
        model = attn.train(*sentences, **brief, split=split, lower=False)
        (best,) = model.translate(["RED CAT. DOG RUNS."])
        assert ("split" in best.remarks, "lowered" in best.remarks) == (remarks, False)


def test_fine_tuning_on_lists_is_that_on_json_lines(trained, sentences, tmp_path):
    sources = [line.replace(" ", "\n", 1) for line in sentences[0]]
    lines = (json.dumps({"a": a, "b": b}) for a, b in zip(sources, sentences[1], strict=True))
    (tmp_path / "pairs").write_text("\n".join(lines))
    options = {"init": trained, "updates": 3, "deterministic": True, "progress": False}
    expected = attn.train(jsonl=tmp_path / "pairs", fields=("a", "b"), **options)
    found = attn.train(sources, sentences[1], **options)
    assert_same_arrays(found.state_dict(), expected.state_dict())
