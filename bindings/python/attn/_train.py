"""Training on raw text. The loop is the command's, which runs as a child process."""

import contextlib
import json
import os
import selectors
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from . import _context
from ._library import find_command
from ._marshal import Path
from ._model import Model
from ._progress import Display, Record

#: The path of a file with a sentence on each line, or the sentences themselves.
Text: TypeAlias = "Path | Iterable[str]"
#: The command's words for False and True, which is what `Model.translate` takes.
_RULES = {"split": ("lines", "sentences"), "lower": ("no", "yes"), "carry": ("no", "yes")}


def train(
    source: "Text | None" = None,
    target: "Text | None" = None,
    model: "Path | None" = None,
    *,
    valid_source: "Text | None" = None,
    valid_target: "Text | None" = None,
    progress: bool | Callable[[Record], object] = True,
    log: "Path | None" = None,
    **options: Any,
) -> Model:
    """Train a translator as `attn train` does, and return the model that validated best.

    Ctrl-C saves a checkpoint, and then raises KeyboardInterrupt. The same call with that `model`
    and `resume=True` goes on from there.

    Args:
        source: A list of sentences, or the path of a file that has one on each line.
        target: Their translations, alike.
        model: The file to write, beside its checkpoint. By default both are temporary, and stay
            only if the training is stopped.
        valid_source: Sentences to validate on. By default some training pairs are held out.
        valid_target: Their translations.
        progress: Whether to show the progress, and the command's remarks on the text, on
            `sys.stderr`. A function gets each record of the log in place of that, as a dict.
        log: A file for those records, as JSON Lines.
        options: Any option of `attn train --help`, with underscores: `preset="small"`, `epochs=3`,
            `tsv="pairs.tsv"`, `columns=(2, 1)`. True and False set a switch. To fine-tune, give
            the path of a model as `init`, and perhaps `freeze=["encoder."]`.
    """
    settings = _context._settings
    defaults = {"threads": settings.threads}
    if "deterministic" not in options:
        options.setdefault("gemm", settings.gemm_mode)
    # A model that generates reads and writes line breaks. Other JSON Lines have their own fields.
    whole = options.get("init") is not None and "fields" not in options
    with tempfile.TemporaryDirectory() as folder, _model_file(model) as path:
        valid = {"valid_source": valid_source, "valid_target": valid_target}
        files = _as_files({"source": source, "target": target}, folder, whole)
        files |= _as_files(valid, folder, whole)
        arguments = _flags(defaults | options | files | {"model": path})
        appends, temporary = bool(options.get("resume")), path if model is None else None
        with Display(progress, log, appends, temporary) as display:
            _run([find_command(), "train", *arguments, "--log=/dev/stdout"], display)
        return Model.load(path)


@contextlib.contextmanager
def _model_file(chosen: "Path | None") -> Iterator[str]:
    """Yield the model's path, and if the training is stopped say how to go on."""
    folder = tempfile.mkdtemp(prefix="attn-") if chosen is None else ""
    path = os.path.join(folder, "model.safetensors") if chosen is None else os.fsdecode(chosen)
    try:
        yield path
    except BaseException as error:
        if os.path.exists(f"{path}.checkpoint") and (folder or type(error) is KeyboardInterrupt):
            print(f"To go on, add model={path!r}, resume=True.", file=sys.stderr)
            folder = ""
        raise
    finally:
        if folder:
            shutil.rmtree(folder)


def _as_files(sides: Mapping[str, "Text | None"], folder: str, whole: bool) -> dict[str, Any]:
    """Return the options that name a source and a target. With `whole`, line breaks are kept."""
    lists = {
        name: _sentences(text, name)
        for name, text in sides.items()
        if not (text is None or isinstance(text, str | os.PathLike))
    }
    if len({len(lines) for lines in lists.values()}) > 1:
        raise ValueError(", but ".join(f"{name}: {len(lists[name])} sentences" for name in lists))
    if whole and len(lists) == len(sides):
        name = next(iter(sides)).replace("source", "jsonl")
        pairs = ({"source": s, "target": t} for s, t in zip(*lists.values(), strict=True))
        return {name: _written(map(json.dumps, pairs), folder, name), "fields": "source,target"}
    # To a tokenizer a line break is white space. Here it would shift all the later pairs.
    spaces = str.maketrans("\r\n", "  ")
    return dict(sides) | {
        name: _written((line.translate(spaces) for line in lines), folder, name)
        for name, lines in lists.items()
    }


def _sentences(text: Iterable[str], name: str) -> list[str]:
    lines = list(text)
    for index, line in enumerate(lines):
        if not isinstance(line, str):
            raise TypeError(f"{name}[{index}]: must be a str, not {type(line).__name__}")
    return lines


def _written(lines: Iterable[str], folder: str, name: str) -> str:
    with open(path := os.path.join(folder, name), "w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    for name, value in options.items():
        flag = name.replace("_", "-")
        if isinstance(value, bool) and name in _RULES:
            yield f"--{flag}={_RULES[name][value]}"
        elif isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        elif name == "freeze" and isinstance(value, list | tuple):
            yield from (f"--freeze={prefix}" for prefix in value)
        elif isinstance(value, list | tuple):
            yield f"--{flag}={','.join(map(str, value))}"
        elif value is not None:
            yield f"--{flag}={os.fsdecode(value) if isinstance(value, os.PathLike) else value}"


def _run(words: list[str], display: Display) -> None:
    """Run the command to its end. Whatever is raised meanwhile, it first saves a checkpoint."""
    said: list[str] = []
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdout=pipe, stderr=pipe, bufsize=0) as process:
        try:
            for is_record, line in _lines(process):
                if is_record:
                    display.record(json.loads(line), line)
                else:
                    said.append(line)
                    display.remark(line)
        except BaseException:
            process.terminate()
            process.communicate()
            raise
    if process.returncode < 0:
        raise RuntimeError(f"attn train was ended by signal {-process.returncode}")
    if process.returncode:
        errors = [line.partition(": ")[2] for line in said if line.startswith("attn")]
        raise (ValueError if process.returncode == 2 else RuntimeError)(
            (errors or said or [""])[-1]
        )


def _lines(process: "subprocess.Popen[bytes]") -> Iterator[tuple[bool, str]]:
    """Yield the lines of both streams as they come, and whether each is of standard output."""
    assert process.stdout and process.stderr
    with selectors.DefaultSelector() as selector:
        for stream in process.stderr, process.stdout:
            selector.register(stream, selectors.EVENT_READ, bytearray())
        while selector.get_map():
            for key, _ in selector.select():
                if not (data := os.read(key.fd, 1 << 16)):
                    selector.unregister(key.fd)
                *whole, key.data[:] = (key.data + data).split(b"\n")
                for line in whole:
                    yield key.fileobj is process.stdout, line.decode(errors="replace")
