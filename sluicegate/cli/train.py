import argparse
import sys
import time
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.training import instructions, lexicon, orders, perplexity, trajectory
from sluicegate.training.calls import fitting as calls
from sluicegate.training.cascade import fine_tuning, pretraining, thresholds
from sluicegate.training.cascade.network import CHECKPOINT
from sluicegate.training.tagger import fitting as tagger
from sluicegate.training.topics import fitting as topics

# In order: the last four measure what the others wrote.
STAGES = ("lexicon", "perplexity", "instructions", "cascade", "thresholds", "orders", "trajectory", "calls")
EXTRA_STAGES = ("topics", "tagger")  # these depend on no other, and run only when named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR", help="the corpus's folder")
    parser.add_argument(
        "--out", type=Path, default=Path("weights"), metavar="DIR", help="where to write (default: weights)"
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--checkpoint",
        type=Path,
        default=Path("checkpoint"),
        metavar="DIR",
        help="the models that `cascade` starts from (default: checkpoint, as in the repository)",
    )
    start.add_argument(
        "--pretrain",
        action="store_true",
        help="first make a new checkpoint, in the output folder; this wants a GPU",
    )
    parser.add_argument(
        "--only", action="append", choices=(*STAGES, *EXTRA_STAGES), help="run this stage; repeat for more"
    )
    parser.add_argument("--seed", type=int, default=0)


def run(args: argparse.Namespace) -> int:
    corpus, out = args.corpus, args.out
    if not corpus.is_dir():
        raise InputError(f"{corpus} is not a folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error

    stages = [stage for stage in (*STAGES, *EXTRA_STAGES) if stage in (args.only or STAGES)]
    checkpoint = out / "checkpoint" if args.pretrain else args.checkpoint
    if args.pretrain:
        pretraining.fit(corpus, checkpoint, pretraining.Pretraining(), args.seed)
    elif "cascade" in stages and not (checkpoint / CHECKPOINT).is_file():
        raise InputError(f"{checkpoint} holds no checkpoint; name the repository's with --checkpoint")

    fitters = {
        "lexicon": lambda: lexicon.fit(corpus, out),
        "perplexity": lambda: perplexity.fit(corpus, out, args.seed),
        "instructions": lambda: instructions.fit(corpus, out, args.seed),
        "cascade": lambda: fine_tuning.fit(corpus, checkpoint, out, fine_tuning.FineTuning(), args.seed),
        "thresholds": lambda: thresholds.fit(corpus, out),
        "orders": lambda: orders.fit(corpus, out, args.seed),
        "trajectory": lambda: trajectory.fit(corpus, out),
        "calls": lambda: calls.fit(corpus, out, args.seed),
        "topics": lambda: topics.fit(corpus, out, args.seed),
        "tagger": lambda: tagger.fit(corpus, out, tagger.TaggerRecipe(), args.seed),
    }
    for stage in stages:
        started = time.monotonic()
        fitters[stage]()
        print(f"{stage}: done in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return 0
