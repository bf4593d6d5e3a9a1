"""Finds or installs the programs that pip does not bring, and runs them."""

import os
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]

# A network namespace has a loopback of its own, and nothing else.
AS_ROOT = ["unshare"] if os.geteuid() == 0 else ["unshare", "--map-root-user"]
OFFLINE = [*AS_ROOT, "--net", "sh", "-c", 'PATH=$PATH:/usr/sbin ip link set lo up && exec "$@"', "sh"]


def bare_environment(home):
    """A scratch home, and none of the caller's variables."""
    return {
        "HOME": home,
        "TMPDIR": home,
        "PATH": f"{Path(shutil.which('node')).resolve().parent}:{os.defpath}",
        "PYTHONPATH": f"{CHECKOUT}:{CHECKOUT / 'tests'}",
    }


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


def from_conda_forge(package, home):
    run("micromamba", "create", "--yes", "--prefix", home, "--channel", "conda-forge", package)


def program(name, package):
    """From PATH, unless what is there is a shim that does not run, or else from conda-forge."""
    found = shutil.which(name)
    if found and subprocess.run([found, "--version"], capture_output=True).returncode == 0:
        return found
    own = CHECKOUT / f".venv-{name}" / "bin" / name
    if not own.exists():
        from_conda_forge(package, own.parents[1])
    return own
