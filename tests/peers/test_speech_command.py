"""attn transcribe, and the manual's C program, with whisper-tiny."""

import json
import os
import pty
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
import recordings
from recordings import RATE, clip, hiss, silence, whisper_tiny, words_of

soundfile = pytest.importorskip("soundfile")

ROOT = Path(__file__).resolve().parents[2]
SHORT = 2


@pytest.fixture(scope="module")
def build():
    if "ATTN_BUILD" not in os.environ:
        pytest.skip("ATTN_BUILD does not name the build folder")
    return Path(os.environ["ATTN_BUILD"]).resolve()


@pytest.fixture(scope="module")
def converted(build, tmp_path_factory):
    path = tmp_path_factory.mktemp("speech") / "tiny.safetensors"
    flags = ["--model", whisper_tiny(), "--precision", "int8", "--output", path]
    subprocess.run([build / "tools/attn", "convert", *flags], check=True)
    return path


@pytest.fixture
def transcribe(build, converted):
    def run(*words, given=b"", status=0, stderr=subprocess.PIPE):
        command = [build / "tools/attn", "transcribe", "--model", converted, "--beam", "1", *words]
        result = subprocess.run(command, input=given, stdout=subprocess.PIPE, stderr=stderr)
        assert result.returncode == status, result.stderr
        return result.stdout.decode(), (result.stderr or b"").decode()

    return run


def written(path, samples, rate=RATE):
    soundfile.write(path, samples, rate)
    return path


def test_files_come_in_order_and_bad_ones_stop_no_other(transcribe, tmp_path):
    samples, said = clip(SHORT, 48000)
    stereo = written(tmp_path / "stereo.mp3", np.stack([0 * samples, samples], 1), 48000)
    cut = written(tmp_path / "cut.wav", np.r_[clip(SHORT)[0], silence(9)])
    os.truncate(cut, 8 * RATE)
    (video := tmp_path / "it's.mp4").write_bytes(b"\0\0\0\x20ftypisom" + bytes(5000))
    (empty := tmp_path / "empty.wav").touch()
    soundfile.write(nan := tmp_path / "nan.wav", np.r_[silence(1), np.nan], RATE, "FLOAT")
    files = [video, stereo, tmp_path / "gone.wav", empty, nan, tmp_path, cut]
    output, messages = transcribe(*files, "--format", "jsonl", "--words", status=1)

    records = [json.loads(line) for line in output.splitlines()]
    assert [record["file"] for record in records] == [str(stereo), str(cut)]
    for record in records:
        assert record["language"] == "en"
        assert words_of(record["text"]) == said
        assert [word["text"] for word in record["words"]] == record["text"].split()
    causes = [r"ffmpeg -i '.*it'\\''s\.mp4'", "No such file", "finite", "directory", "cut or dam"]
    for message, cause in zip(messages.splitlines(), causes, strict=True):
        assert re.search(cause, message)


def test_every_format_is_whole_or_known_to_be_cut(transcribe, tmp_path):
    endings = ["wav", "aiff", "au", "rf64", "w64", "flac", "ogg", "mp3"]
    paths = [written(tmp_path / f"hiss.{ending}", hiss(8, 0.1), 22050) for ending in endings]
    assert transcribe(*paths, "--format", "jsonl") == ("", "")
    for path in paths:
        os.truncate(path, path.stat().st_size * 2 // 3)
    _, messages = transcribe(*paths, status=1)
    assert re.findall(r"hiss\.(\w+): cut or damaged", messages) == endings


def test_an_mp3_that_does_not_state_its_length_is_whole(transcribe, tmp_path):
    path = tmp_path / "old.mp3"
    soundfile.write(path, hiss(8, 0.1), 44100, bitrate_mode="CONSTANT", compression_level=0.5)
    path.write_bytes(path.read_bytes().replace(b"Info", bytes(4), 1) + b"APETAGEX" + bytes(300))
    assert transcribe(path)[0] == ""


def test_an_mp3_is_read_past_the_length_that_it_gives(transcribe, tmp_path):
    samples, said = clip(SHORT)
    for name, contents in recordings.mp3s_that_understate(samples).items():
        (path := tmp_path / f"{name}.mp3").write_bytes(contents)
        assert words_of(transcribe(path)[0]) == said, name
    assert words_of(transcribe(given=contents)[0]) == said


def test_an_end_that_cannot_be_read_is_reported(transcribe):
    for contents in recordings.with_an_unreadable_end().values():
        assert "4.0 s: libsndfile reads no further" in transcribe(given=contents, status=1)[1]


def test_subtitles_from_pipes(transcribe, tmp_path):
    samples, said = clip(SHORT)
    late = np.r_[silence(61), samples]
    wav = bytearray(written(tmp_path / "late.wav", late).read_bytes())
    wav[4:8] = wav[40:44] = b"\xff" * 4  # As ffmpeg writes to a pipe.
    srt, _ = transcribe("--format", "srt", given=wav)
    cue = re.fullmatch(r"1\n00:01:0[01],\d{3} --> 00:01:02,\d{3}\n(.*)\n\n", srt)
    assert words_of(cue[1]) == said

    flac = written(tmp_path / "late.flac", late).read_bytes()
    vtt, _ = transcribe("-", "--format", "vtt", "--words", given=flac)
    cue = re.fullmatch(r"WEBVTT\n\n00:01:0[01]\.\d{3} --> 00:01:02\.\d{3}\n(.*)\n\n", vtt)
    assert [words_of(part)[0] for part in re.split(r"<00:01:0\d\.\d{3}>", cue[1])] == said


def test_a_terminal_gets_a_bar(transcribe, tmp_path):
    ours, theirs = pty.openpty()
    with open(ours, "rb", 0) as terminal, open(theirs, "wb") as stderr:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TERM", "xterm")
            transcribe(written(tmp_path / "quiet.wav", silence(100)), stderr=stderr)
        assert re.search(rb"\[#+-+\] +\d+% of 1:40", terminal.read(4096))


def test_an_unknown_language_and_a_text_model_are_refused(transcribe):
    assert "'xx' is not one of" in transcribe("--language", "xx", status=1)[1]
    text_model = ROOT / "tests/data/1.1/transformer.safetensors"
    assert "text model" in transcribe("--model", text_model, status=1)[1]


def compiled(build, source, program):
    libraries = [build / "text/libattn-text.so", build / "lib/libattn.so"]
    paths = [f"-Wl,-rpath,{library.parent}" for library in libraries]
    subprocess.run(
        ["cc", f"-I{ROOT}/include", source, *libraries, *paths, "-o", program], check=True
    )
    return program


def test_markup_stays_text_in_subtitles(build, tmp_path):
    """Whisper's settings ban most such characters, so the writer is given them directly."""
    text = "<b>R&D</b> -->\n\n{\\an8}"
    sources = [Path(__file__).with_name("speech_cues.c"), build / "tools/libattn-command.a"]
    flags = [f"-I{ROOT}/include", f"-I{ROOT}/tools", "-licuuc", "-lm", "-o", tmp_path / "cues"]
    subprocess.run(["cc", *sources, *flags], check=True)
    srt, vtt, _ = subprocess.check_output([tmp_path / "cues", text]).decode().split("\n\n")
    _, times, line = srt.split("\n")
    assert times == "01:01:01,500 --> 100:00:00,000"
    assert not re.search(r"<[/\w]|-->|{\\", line)
    assert line.replace("\u2060", "") == text.replace("\n", " ")
    assert vtt.split("\n")[1] == "&lt;b&gt;R&amp;D&lt;/b&gt; --&gt;  {\\an8}"


def test_the_manuals_program(build, converted, tmp_path):
    manual = (ROOT / "docs/speech.md").read_text("utf-8")
    (source := tmp_path / "hear.c").write_text(re.search(r"(?s)```c\n(.*?)```", manual)[1])
    samples, said = clip(SHORT)
    program = compiled(build, source, tmp_path / "hear")
    output = subprocess.check_output([program, converted], input=samples.tobytes())
    assert words_of(output.decode().split(" ", 2)[2]) == said


def test_requests_on_an_engine(build, converted, tmp_path):
    program = compiled(build, Path(__file__).with_name("speech_requests.c"), tmp_path / "requests")
    samples, said = clip(SHORT)
    output = subprocess.check_output([program, converted], input=samples.tobytes())
    lines = dict(line.split(": ", 1) for line in output.decode().splitlines())
    assert words_of(lines["whole"].split(" ", 2)[2]) == said
    assert lines.pop("parts") == lines.pop("whole")
    assert lines == {
        "late": "the request's time ran out",
        "cancelled": "the request was cancelled",
        "unreadable": "the request's `read` ended it",
        "refusing": "the request's `segment` ended it",
    }
