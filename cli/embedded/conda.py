"""Installs packages from conda-forge.

Usage: conda.py PREFIX CACHE PACKAGE...

A package is a spec to solve, such as `postgresql=18`, or else all are pinned files, each as
`sha256sum` prints it. This is a program of its own because rattler's threads may still call into
Python after its work is done, which aborts an interpreter that is closing.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler

CHANNEL = rattler.Channel("conda-forge")


async def install(prefix: Path, cache: Path, packages: list[str]) -> None:
    if packages[0].endswith(".conda"):
        records = [_pinned(*package.split()) for package in packages]
    else:
        records = await rattler.solve(
            [CHANNEL],
            packages,
            gateway=rattler.Gateway(cache_dir=cache),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    await rattler.install(
        records, prefix, cache_dir=cache, execute_link_scripts=False, show_progress=False
    )


def _pinned(sha256: str, path: str) -> rattler.RepoDataRecord:
    subdir, file_name = path.split("/")
    name, version, build = file_name.removesuffix(".conda").rsplit("-", 2)
    package = rattler.PackageRecord(
        name, version, rattler.BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256)
    )
    url = f"{CHANNEL.base_url.rstrip('/')}/{path}"
    return rattler.RepoDataRecord(package, file_name, url, CHANNEL.base_url)


if __name__ == "__main__":
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]))
    except Exception as error:  # rattler's errors have no common base class
        print(error, file=sys.stderr, flush=True)
        os._exit(1)
    os._exit(0)
