"""Installs the package as users do, away from the checkout, and runs it with no network."""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from interop.programs import CHECKOUT, OFFLINE, from_conda_forge, program, run

SOURCES = ("pyproject.toml", "constraints.txt", "README.md", "LICENSE", "policies.yaml", "sluicegate")
SIZE_LIMIT_MB = 340


def megabytes_by_package(home):
    packages, sizes = next(home.glob("lib/python*/site-packages")), Counter()
    for path in filter(Path.is_file, packages.rglob("*")):
        sizes[re.split(r"[-.]", path.relative_to(packages).parts[0])[0]] += path.stat().st_size / 1e6
    return sizes


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree as it stands, as a repository of its own."""
    folder = tmp_path_factory.mktemp("source")
    run("cp", "-r", *SOURCES, ".gitignore", folder, cwd=CHECKOUT)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Copy", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("origin", ["wheel", "git"])
@pytest.mark.parametrize("version", ["3.11", "3.12", "3.13", "3.14"])
def test_a_default_install_does_its_job_offline(request, source, tmp_path, version, origin):
    home = tmp_path / "venv"
    run(program(f"python{version}", f"python={version}"), "-m", "venv", home)
    already_there = megabytes_by_package(home)
    package = request.getfixturevalue("wheel") if origin == "wheel" else f"git+{source.as_uri()}"
    run(home / "bin" / "pip", "install", package)
    sizes = megabytes_by_package(home) - already_there
    print(f"{sizes.total():.0f} MB:", ", ".join(f"{name} {size:.0f}" for name, size in sizes.most_common(8)))

    shutil.copy(Path(__file__).with_name("first_run.py"), tmp_path)
    env = {"PATH": f"{home / 'bin'}:{os.defpath}", "HOME": str(tmp_path)}
    run(*OFFLINE, "sluicegate", "init", cwd=tmp_path, env=env)
    serve = ["sluicegate", "serve", "--policy", "policies.yaml"]
    run(*OFFLINE, "python", "first_run.py", "true", *serve, cwd=tmp_path, env=env)
    assert sizes.total() < SIZE_LIMIT_MB
    shutil.rmtree(home)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become the image's user")
def test_the_steps_of_the_dockerfile_give_a_healthy_service(source):
    """With no Docker engine: its own commands, with each absolute path moved into a scratch folder."""
    with tempfile.TemporaryDirectory() as root:
        Path(root).chmod(0o755)
        dockerfile = re.sub(r"\\\n", "", (CHECKOUT / "Dockerfile").read_text())
        dockerfile = re.sub(r"(?<![\w/])/(opt|etc|var)/", rf"{root}/\1/", dockerfile)

        def step(pattern):
            return re.search(rf"^{pattern}$", dockerfile, re.MULTILINE)[1]

        # The image's user must be able to read its Python, wherever the checkout's own one lies.
        python = Path(root, "python")
        from_conda_forge("python=" + step(r"FROM python:([\d.]+).*"), python)
        building = os.environ | {"PATH": f"{python}/bin:{os.environ['PATH']}"}
        run("sh", "-c", step("RUN (python .*)"), cwd=source, env=building)
        user = step(r"USER (\d+)")
        run("install", "-d", "-m", "700", "-o", user, step("VOLUME (.*)"))
        run("install", "-D", "-m", "644", *step(r"COPY (policies.yaml .*)").split(), cwd=source)

        env = dict(pair.split("=") for pair in step("ENV (.*)").replace("$PATH", os.defpath).split())
        health = subprocess.list2cmdline(json.loads(step("HEALTHCHECK .* CMD (.*)")))
        serve = json.loads(step("ENTRYPOINT (.*)")) + json.loads(step("CMD (.*)"))
        as_user = ["setpriv", "--reuid", user, "--regid", user, "--clear-groups"]
        script = shutil.copy(Path(__file__).with_name("first_run.py"), root)
        run(*OFFLINE, *as_user, "python", script, health, *serve, cwd="/", env=env)
