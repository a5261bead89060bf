"""Debian 13's packages, unpacked into a folder. That takes no root, and installs nothing."""

import getpass
import platform
import subprocess
from collections.abc import Iterable
from pathlib import Path

RELEASE = "trixie"
_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"


class Debian:
    def __init__(self, folder: Path) -> None:
        self.folder, self.root, self._apt = folder, folder / "root", folder / "apt"
        self.libraries = self.root / f"usr/lib/{platform.machine()}-linux-gnu"

    def has(self, package: str) -> bool:
        return (self._apt / "unpacked" / package).exists()

    def unpack(self, packages: Iterable[str]) -> None:
        """With all that they need. Each leaves a mark once it is whole."""
        marks = self._apt / "unpacked"
        if not (missing := [name for name in packages if not self.has(name)]):
            return
        self._fetch_lists()
        self._apt_get("install", "--download-only", "--yes", "--no-install-recommends", *missing)
        for archive in self._apt.glob("cache/archives/*.deb"):
            if not self.has(archive.name):
                subprocess.run(["dpkg", "--extract", archive, self.root], check=True)
                (marks / archive.name).touch()
        for name in missing:
            (marks / name).touch()

    def command(self, program: Path | str) -> list[str]:
        """It needs a newer C library than the machine may have, and so that library's loader."""
        folders = [self.libraries / name for name in ("", "lapack", "openblas-serial")]
        (loader,) = self.libraries.glob("ld-linux-*")
        return [str(loader), "--library-path", ":".join(map(str, folders)), str(program)]

    def _fetch_lists(self) -> None:
        for name in ("lists/partial", "cache/archives/partial", "sources.list.d", "unpacked"):
            (self._apt / name).mkdir(parents=True, exist_ok=True)
        query = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        if not (mirrors := subprocess.check_output(query, text=True).split()):
            raise FileNotFoundError("apt knows no Debian mirror; is `apt-get update` needed?")
        (self._apt / "sources.list").write_text(f"deb [signed-by={_KEYRING}] {mirrors[0]} {RELEASE} main\n")
        (self._apt / "status").touch()
        self._apt_get("update")

    def _apt_get(self, *words: str) -> None:
        settings = {
            "Dir::Etc::sourcelist": self._apt / "sources.list",
            "Dir::Etc::sourceparts": self._apt / "sources.list.d",
            "Dir::State::lists": self._apt / "lists",
            "Dir::State::status": self._apt / "status",
            "Dir::Cache": self._apt / "cache",
            "APT::Sandbox::User": getpass.getuser(),
        }
        options = [f"-o{name}={value}" for name, value in settings.items()]
        subprocess.run(["apt-get", "-qq", *options, *words], check=True)
