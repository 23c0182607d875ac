"""Installs programs from conda-forge. Usage: conda_install.py PREFIX PACKAGE..."""

import asyncio
import os
import sys

import rattler


async def install(prefix: str, *packages: str) -> None:
    system = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, prefix, show_progress=False)


if __name__ == "__main__":
    asyncio.run(install(*sys.argv[1:]))
    # rattler's threads may still call into Python, which aborts an interpreter that is closing.
    os._exit(0)
