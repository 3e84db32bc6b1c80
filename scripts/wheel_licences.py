#!/usr/bin/env python3
"""Gives an unpacked wheel the licences of the Debian libraries that auditwheel put in it."""

import argparse
import re
import shutil
import subprocess
import sys
from pathlib import Path

COMMON_LICENCE = r"/usr/share/common-licenses/[\w.-]*\w"


def output(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True).stdout.strip()


def package_of(library: Path) -> str:
    name = re.sub(r"(-[0-9a-f]{8})+(?=\.)", "", library.name)  # auditwheel's hash.
    package = output("dpkg-query", "--search", f"/*lib/*/{name}").partition(": ")[0]
    if not package or not notice_of(package).is_file():
        sys.exit(f"No licence was found for {name}, so the wheel may not bundle it.")
    return package


def notice_of(package: str) -> Path:
    return Path("/usr/share/doc", package.partition(":")[0], "copyright")


def copy_notices(libraries: list[Path], folder: Path) -> None:
    """Also writes BUNDLED: each library, the source package that it was built from, its notice."""
    index = ""
    for library in libraries:
        package = package_of(library)
        source = output("dpkg-query", "-Wf", "${source:Package}=${source:Version}", package)
        notice = notice_of(package)
        shutil.copy(notice, folder / notice.parent.name)
        index += f"{library.name} {source} {notice.parent.name}\n"
        # Debian's notices only point to the common licences, and to ICU's own.
        for common in re.findall(COMMON_LICENCE, notice.read_text("utf-8")):
            shutil.copy(common, folder)
    icu = output("pkg-config", "--modversion", "icu-uc")
    shutil.copy(f"/usr/share/icu/{icu}/LICENSE", folder / "ICU")
    (folder / "BUNDLED").write_text(index, "utf-8")


def declare(metadata: Path, names: list[str]) -> None:
    """PEP 639's fields describe the whole wheel, which is not all under libattn's licence."""
    head, body = metadata.read_text("utf-8").split("\n\n", 1)
    fields = [line for line in head.splitlines() if not line.startswith("License-File:")]
    fields += [f"License-File: {name}" for name in names]
    head = re.sub(
        r"(?m)^License-Expression: .*", r"\g<0> AND LicenseRef-BUNDLED", "\n".join(fields)
    )
    metadata.write_text(f"{head}\n\n{body}", "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the unpacked wheel")
    wheel = parser.parse_args().folder
    (licences,) = wheel.glob("*.dist-info/licenses")
    copy_notices(sorted((wheel / "libattn.libs").iterdir()), licences)
    declare(licences.with_name("METADATA"), sorted(path.name for path in licences.iterdir()))


if __name__ == "__main__":
    main()
