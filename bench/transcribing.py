"""Whisper on real recordings: speed, word errors, word times and languages, beside the peers'.

    bench/run transcribing errors {libattn,faster_whisper} [--precision P] [--sets NAME...]
    bench/run transcribing speed
    bench/run transcribing languages
    bench/run transcribing growth
    bench/run transcribing music --pieces FILE...

It needs ATTN_DATA and ATTN_YARDSTICK as for the tests. For the peer, install faster-whisper with
the pip of the interpreter that scripts/install-peers prints.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import soundfile
import soxr
from racing import Runner, race
from table import heading, row

sys.path.insert(0, os.environ["ATTN_YARDSTICK"])
hub, speech = map(importlib.import_module, ("hub", "speech"))

RATE = 16000
DATA = Path(os.environ["ATTN_DATA"]) / "speech"
FLEURS = ["fleurs-en", "fleurs-de", "fleurs-fr", "fleurs-ja"]
LONG = ["joined", "paused", "paused-in-hiss"]
SLACK = 0.2  # The seconds by which a word may start outside its clip.

Words = list[tuple[float, str]]  # Each with its start.
Engine = Callable[[np.ndarray, str, bool], tuple[str, Words]]


class Recording(NamedTuple):
    samples: np.ndarray
    clips: list[tuple[float, float, str]]  # Start, end and text.


def libattn(folder: Path, precision: Any) -> Engine:
    import attn

    model = attn.Model.load(folder, precision=precision)

    def run(samples: np.ndarray, language: str, words: bool) -> tuple[str, Words]:
        heard = model.transcribe(samples, language=language, words=words)
        return heard.text, [(w.start, w.text) for s in heard.segments for w in s.words]

    return run


def faster_whisper(folder: Path, precision: str) -> Engine:
    converted = hub.converted(folder, precision)
    with hub.deployed():
        from faster_whisper import WhisperModel
    threads = len(os.sched_getaffinity(0))
    model = WhisperModel(str(converted), "cpu", compute_type=precision, cpu_threads=threads)

    def run(samples: np.ndarray, language: str, _words: bool) -> tuple[str, Words]:
        return "".join(s.text for s in model.transcribe(samples, language=language)[0]), []

    return run


def joined(clips: list[np.ndarray], texts: list[str], kind: str) -> Recording:
    """One recording, in which a pause of 1 to 40 s may follow each clip."""
    random = np.random.default_rng(0)
    pauses = random.uniform(1, 40, len(clips)) * (kind != "joined")
    parts, spans, at = [], [], 0
    for clip, text, pause in zip(clips, texts, pauses, strict=True):
        parts += [clip, np.zeros(int(pause * RATE), np.float32)]
        spans.append((at / RATE, (at + len(clip)) / RATE, text))
        at += len(clip) + len(parts[-1])
    hiss = random.normal(0, 0.003 * (kind == "paused-in-hiss"), at).astype(np.float32)
    return Recording(np.concatenate(parts) + hiss, spans)


def recordings(name: str) -> Iterator[Recording]:
    clips, texts = speech.read(DATA / ("ljspeech" if name in LONG else name))
    if name in LONG:
        yield joined(clips, texts, name)
    else:
        for clip, text in zip(clips, texts, strict=True):
            yield Recording(clip, [(0, len(clip) / RATE, text)])


def normalizer(language: str, folder: Path) -> Any:
    from transformers.models.whisper import english_normalizer as rules

    if language == "en":
        return rules.EnglishTextNormalizer(json.loads((folder / "normalizer.json").read_bytes()))
    return rules.BasicTextNormalizer()


def words_in_place(recording: Recording, words: Words, plain: Any) -> float:
    """The percentage of words that start within the clip whose transcript they align with."""
    import jiwer

    # Word by word on both sides, as the normalizer drops whole phrases in brackets.
    written = [(text, clip) for clip in recording.clips for text in clip[2].split()]
    said = [(word, clip) for text, clip in written for word in plain(text).split()]
    heard = [(word, start) for start, text in words for word in plain(text).split()]
    texts = (" ".join(word for word, _ in side) for side in (said, heard))
    placed = 0
    for chunk in jiwer.process_words(*texts).alignments[0]:
        for k, (_, start) in enumerate(heard[chunk.hyp_start_idx : chunk.hyp_end_idx]):
            at = chunk.ref_start_idx + k * (chunk.type != "insert")
            first, last, _ = said[min(at, len(said) - 1)][1]
            placed += first - SLACK <= start <= last + SLACK
    return 100 * placed / len(heard)


def errors(a: argparse.Namespace) -> None:
    import jiwer

    run = {"libattn": libattn, "faster_whisper": faster_whisper}[a.engine](a.model, a.precision)
    for name in a.sets:
        language = name[-2:] if name in FLEURS else "en"
        inputs, started = list(recordings(name)), time.process_time()
        outputs = [run(each.samples, language, name in LONG) for each in inputs]
        seconds, plain = time.process_time() - started, normalizer(language, a.model)
        said = [plain(" ".join(clip[2] for clip in each.clips)) for each in inputs]
        counts = jiwer.process_words(said, [plain(text) for text, _ in outputs])
        wrong = counts.substitutions + counts.deletions + counts.insertions
        line = f"{a.engine} {a.precision} {name}: {100 * counts.wer:.2f}% word errors"
        line += f" ({wrong} in {len(' '.join(said).split())}), {seconds:.0f} s of processor"
        if words := outputs[0][1]:
            line += f", {words_in_place(inputs[0], words, plain):.1f}% of words in their clip"
        print(line, flush=True)
        if a.texts:
            lines = "".join(text.strip() + "\n" for text, _ in outputs)
            (a.texts / f"{a.engine}-{a.precision}-{name}.txt").write_text(lines, "utf-8")


def each_clip(engine: Callable[..., Engine], *arguments: Any) -> Callable[[list[np.ndarray]], None]:
    run = engine(*arguments)

    def transcribe(clips: list[np.ndarray]) -> None:
        for clip in clips:
            run(clip, "en", False)

    return transcribe


def speed(a: argparse.Namespace) -> None:
    sets = {
        "A long recording": [each.samples for each in recordings("joined")],
        "Short clips": [each.samples for each in recordings("librispeech")][::10],
    }
    heading("Times real time", "Work", "Clips", "Seconds", "faster-whisper", "libattn", "Ratio")
    for name, clips in sets.items():
        runners = (Runner(each_clip, e, a.model, a.precision) for e in (faster_whisper, libattn))
        length = sum(map(len, clips)) / RATE
        peer, own = (length / seconds for seconds, _ in race([(r, [clips]) for r in runners], 3))
        row(name, len(clips), f"{length:.0f}", f"{peer:.1f}", f"{own:.1f}", f"{own / peer:.2f}")


def languages(a: argparse.Namespace) -> None:
    import transformers

    import attn

    model = attn.Model.load(a.model, precision=a.precision)
    peer = transformers.WhisperForConditionalGeneration.from_pretrained(a.model)
    features = transformers.WhisperFeatureExtractor.from_pretrained(a.model)
    for name in FLEURS:
        clips, code = [each.samples for each in recordings(name)], name[-2:]
        ours = sum(model.transcribe(clip, beam=1).language == code for clip in clips)
        inputs = (features(clip, sampling_rate=RATE, return_tensors="pt") for clip in clips)
        found = [int(peer.detect_language(each.input_features)) for each in inputs]
        theirs = found.count(peer.generation_config.lang_to_id[f"<|{code}|>"])
        print(f"{name}: of {len(clips)}, libattn {ours} and Transformers {theirs}", flush=True)


def growth(a: argparse.Namespace) -> None:
    """The command's processor time and peak memory, by GNU time, whose own memory is small."""
    samples = next(recordings("joined")).samples[: a.seconds * RATE]
    attn = f"{os.environ['ATTN_BUILD']}/tools/attn"
    with tempfile.NamedTemporaryFile(suffix=".wav") as file:
        for times in (1, 10):
            soundfile.write(file.name, np.tile(samples, times), RATE)
            command = [attn, "transcribe", "--model", str(a.model), file.name]
            measure = ["time", "-f", f"{times} x {a.seconds} s: %U + %S s of processor, %M kB"]
            flags = ["--precision", a.precision, "--language", "en"]
            subprocess.run([*measure, *command, *flags], stdout=subprocess.DEVNULL, check=True)


def music(a: argparse.Namespace) -> None:
    """The first 30 s of each piece, alone and under a sentence that is 2 or 5 times as loud."""
    import attn

    model = attn.Model.load(a.model, precision=a.precision)
    sentences = [each for each in recordings("librispeech") if 2 < len(each.samples) / RATE < 6]
    faults = dict.fromkeys(["have text alone", "hide the sentence", "add to the sentence"], 0)
    for i, piece in enumerate(a.pieces):
        channels, rate = soundfile.read(
            piece, 30 * soundfile.info(piece).samplerate, dtype="float32", always_2d=True
        )
        tune = soxr.resample(channels.mean(1), rate, RATE)
        voice, [(_, _, said)] = sentences[i % len(sentences)]
        mixed = tune * (voice.std() / tune.std() / (2, 5)[i % 2])
        start = min(i % 10 * RATE, len(mixed) - len(voice))
        mixed[start : start + len(voice)] += voice
        alone, heard = (model.transcribe(each).text for each in (tune, mixed))
        count, due = len(heard.split()), len(said.split())
        for fault, found in zip(faults, (alone, count < due / 2, count > due + 3), strict=True):
            faults[fault] += bool(found)
        print(f"{piece.name}: {alone!r}, and {heard!r} for {said!r}", flush=True)
    print(f"Of {len(a.pieces)} pieces,", ", ".join(f"{n} {what}" for what, n in faults.items()))


def main() -> None:
    trials = {trial.__name__: trial for trial in (errors, speed, languages, growth, music)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("trial", choices=trials)
    parser.add_argument("engine", choices=("libattn", "faster_whisper"), nargs="?")
    parser.add_argument("--model", type=Path, help="a folder; openai/whisper-base by default")
    parser.add_argument("--precision", default="int8", choices=("float32", "int8"))
    parser.add_argument("--sets", nargs="+", default=["librispeech", *FLEURS, *LONG])
    parser.add_argument("--texts", type=Path, help="a folder for the transcripts")
    parser.add_argument("--seconds", type=int, default=90, help="the shorter recording's length")
    parser.add_argument("--pieces", type=Path, nargs="+", default=[], help="music without song")
    parser.set_defaults(engine="libattn")
    a = parser.parse_args()
    a.model = a.model or hub.pretrained("openai/whisper-base")
    trials[a.trial](a)


if __name__ == "__main__":
    main()
