"""Train and translate with the installed package. python.sh runs this, and names the way."""

import importlib.metadata
import importlib.util
import itertools
import re
import signal
import subprocess
import sys
from pathlib import Path

import attn

way, package = sys.argv[1], Path(attn.__file__).parent
assert package.is_relative_to(sys.prefix), package
assert Path(attn.library_path).parent == package, attn.library_path
assert (package / "py.typed").exists()
assert importlib.util.find_spec("sentencepiece") is None
distribution = importlib.metadata.distribution("libattn")
metadata = distribution.metadata
assert metadata.get_all("Provides-Extra") == ["plot", "speech"]
assert metadata["License-Expression"].split()[0] == "MIT" and "License" not in metadata
licences = {
    name: distribution.read_text(f"licenses/{name}") for name in metadata.get_all("License-File")
}
assert "LICENSE" in licences and all(licences.values()), licences.keys()

colours = {"red": "rouge", "green": "vert", "blue": "bleu"}
sources = [" ".join(words) for words in itertools.product(colours, repeat=2)]
targets = [" ".join(map(colours.get, source.split())) for source in sources]
options = {"embedding_dim": 32, "encoder_dim": 32, "learning_rate": 0.01, "min_updates": 600}
attn.train(sources, targets, "colours", **options, overwrite=True, progress=False)
found = [best.text for best in attn.Model.load("colours").translate(sources)]
assert found == targets, found

command = [Path(sys.prefix, "bin/attn"), "translate", "--model", "colours"]
output = subprocess.check_output(command, input="\n".join(sources), text=True, env={})
assert output.splitlines() == targets, output
with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
    process.stdout.close()
    process.stdin.write(b"red red\n")
assert process.returncode == -signal.SIGPIPE, process.returncode

maps = Path("/proc/self/maps").read_text()
assert {Path(path).parent for path in re.findall(r"/\S*/libattn[^/\s]*$", maps, re.M)} == {package}
assert "libsentencepiece" not in maps, "it would clash with another version in the process"
if way == "wheel":
    needed = r"/\S*(?:blas|jansson|sentencepiece|icu|sndfile|soxr)[^/\s]*"
    for loaded in maps, subprocess.check_output(["ldd", package / "attn"], text=True):
        paths = re.findall(needed, loaded)
        assert paths and all(Path(path).is_relative_to(sys.prefix) for path in paths), paths
    index = distribution.read_text("licenses/BUNDLED").splitlines()
    notices = {row.split()[0]: row.split()[-1] for row in index}
    assert notices.keys() == {path.name for path in (package.parent / "libattn.libs").iterdir()}
    assert {*notices.values(), "Apache-2.0", "ICU", "LGPL-2.1"} <= licences.keys(), licences.keys()
print(f"{way}: trained and translated with {attn.current_context()}")
