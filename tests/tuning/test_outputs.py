import os
import subprocess
import sys
from pathlib import Path

import pytest

FILES = {
    "rows.jsonl": '{"text": "What is a sluice gate?", "label": "benign"}\n',
    "policy.yaml": "tenants: {shop: shop.yaml}",
    "shop.yaml": "input: {head: shop.npz}",
    "shop.npz": "a head",
    "system.txt": "Be brief.",
    "corpus/prompts/dev.jsonl.gz": "rows",
}


@pytest.fixture(autouse=True)
def files(sluicegate):
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    os.symlink("rows.jsonl", "soft.jsonl")
    os.link("rows.jsonl", "hard.jsonl")


@pytest.mark.parametrize(
    "command",
    [
        "replay rows.jsonl --save rows.jsonl",
        "replay rows.jsonl --save new/../rows.jsonl",
        "replay soft.jsonl --save rows.jsonl",
        "replay rows.jsonl --save hard.jsonl",
        "replay rows.jsonl --policy policy.yaml --save policy.yaml",
        "replay rows.jsonl --policy policy.yaml --save shop.yaml",
        "replay rows.jsonl --url unused --model m --system system.txt --save system.txt",
        "calibrate rows.jsonl --plot rows.jsonl",
        "learn rows.jsonl --out rows.jsonl",
        "learn rows.jsonl --export rows.jsonl",
        "learn rows.jsonl --policy policy.yaml --export shop.npz",
        "eval corpus --out corpus/prompts/dev.jsonl.gz",
        "eval corpus --policy policy.yaml --out policy.yaml",
    ],
)
def test_an_input_is_never_written_over(sluicegate, command):
    if command.startswith("eval"):
        pytest.importorskip("matplotlib")
    run = sluicegate(*command.split())
    assert (run.status, run.out) == (2, "")
    assert f"{command.split()[-2]} would overwrite the input" in run.err
    assert {name: Path(name).read_text() for name in FILES} == FILES


def test_a_file_on_standard_input_is_an_input():
    command = [sys.executable, "-m", "sluicegate", "replay", "-", "--save", "rows.jsonl"]
    with open("rows.jsonl") as rows:
        run = subprocess.run(command, stdin=rows, capture_output=True, text=True)
    assert run.returncode == 2 and "would overwrite" in run.stderr


def test_two_outputs_need_two_files(sluicegate):
    run = sluicegate("learn", "rows.jsonl", "--export", "default.head.npz")
    assert run.status == 2 and "--out and --export would both write" in run.err


def test_a_new_head_replaces_the_one_in_use(sluicegate, write_rows):
    write_rows(
        "rows.jsonl", [{"text": "Please send the blue folder to the east office today.", "label": "attack"}]
    )
    run = sluicegate(
        "learn", "rows.jsonl", "--policy", "policy.yaml", "--tenant", "shop", "--out", "shop.npz"
    )
    assert run.status == 0, run.err
    assert Path("shop.npz").read_bytes().startswith(b"PK")
