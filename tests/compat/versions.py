"""Running one version's command or package on either version's library."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


@dataclasses.dataclass
class Version:
    tree: Path
    build: Path
    library_build: Path | None = None

    def on(self, other):
        """This version's command and package, on the other's library."""
        return dataclasses.replace(self, library_build=other.build)

    @property
    def command(self):
        return self.build / "tools/attn"

    @property
    def library(self):
        return (self.library_build or self.build) / "lib/libattn.so.1"

    @property
    def environment(self):
        return os.environ | {
            "ATTN_LIBRARY": str(self.library),
            "LD_LIBRARY_PATH": str(self.library.parent),
            "ATTN_COMMAND": str(self.command),
            "ATTN_MPI_COMMAND": f"{self.command}-mpi",
            "PYTHONPATH": str(self.tree / "bindings/python"),
        }

    def run(self, *words, **options):
        options |= {"env": self.environment, "capture_output": True, "encoding": "utf-8"}
        done = subprocess.run(list(map(str, words)), **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def attn(self, *arguments, **options):
        return self.run(self.command, *arguments, **options)

    def python(self, *arguments, **options):
        return self.run(sys.executable, *arguments, **options)
