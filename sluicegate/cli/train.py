import argparse
import shutil
import sys
import time
from dataclasses import replace
from functools import cache
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.models.arrays import SHIPPED
from sluicegate.models.bundle import FILES, MANIFEST, Manifest, sha256, verified
from sluicegate.models.encoder import GRAPH
from sluicegate.training import instructions, lexicon, orders, perplexity, trajectory
from sluicegate.training.calls import fitting as calls
from sluicegate.training.cascade import fine_tuning, pretraining, thresholds
from sluicegate.training.corpus import training_hash
from sluicegate.training.tagger import fitting as tagger
from sluicegate.training.topics import fitting as topics

_MODELS = ("pretrain", "lexicon", "perplexity", "instructions", "ngrams", "encoder")
_MEASURES = ("thresholds", "orders", "trajectory", "calls")  # these measure what the others wrote
STAGES = (*_MODELS, *_MEASURES)
EXTRA_STAGES = ("topics", "tagger")  # these depend on no other, and run only when named


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--corpus", type=Path, required=True, metavar="DIR", help="the corpus's folder")
    parser.add_argument(
        "--out", type=Path, default=Path("weights"), metavar="DIR", help="where to write (default: weights)"
    )
    start = parser.add_mutually_exclusive_group()
    start.add_argument(
        "--start",
        type=Path,
        default=SHIPPED,
        metavar="DIR",
        help="the bundle to fine-tune (default: shipped)",
    )
    start.add_argument("--pretrain", action="store_true", help="start from hub models; this wants a GPU")
    parser.add_argument(
        "--only",
        action="append",
        choices=(*STAGES[1:], *EXTRA_STAGES),
        help="run this stage; repeat for more",
    )
    parser.add_argument("--seed", type=int, default=0)


def _resumed(args: argparse.Namespace, base: str) -> Manifest:
    """What an earlier run left in the output folder, or a new manifest."""
    if args.out.resolve() == args.start.resolve():
        raise InputError("--out must not be the bundle that training starts from")
    origin = base if args.pretrain else sha256(verified(args.start) / GRAPH)
    new = Manifest(training_hash(args.corpus), origin, args.seed)
    if not (args.out / MANIFEST).exists():
        return new
    earlier = Manifest.load(args.out)
    if replace(earlier, stages=(), files={}) != new:
        raise InputError(f"{args.out} was trained with another corpus, start or seed; name a new folder")
    return earlier


def run(args: argparse.Namespace) -> int:
    corpus, out, plan = args.corpus, args.out, fine_tuning.FineTuning()
    if not corpus.is_dir():
        raise InputError(f"{corpus} is not a folder")
    manifest = _resumed(args, plan.base)
    start = out / "pretrained" if args.pretrain else args.start
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            if not (args.pretrain or (out / name).exists()):
                shutil.copyfile(start / name, out / name)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error

    data = cache(lambda: fine_tuning.training_data(corpus, start, plan, args.seed))
    fitters = {
        "pretrain": lambda: pretraining.fit(corpus, start, pretraining.Pretraining(), args.seed),
        "lexicon": lambda: lexicon.fit(corpus, out),
        "perplexity": lambda: perplexity.fit(corpus, out, args.seed),
        "instructions": lambda: instructions.fit(corpus, out, args.seed),
        "ngrams": lambda: fine_tuning.fit_ngram_models(data(), start, out, plan, args.seed),
        "encoder": lambda: fine_tuning.fit_encoder(data(), start, out, plan, args.seed),
        "thresholds": lambda: thresholds.fit(corpus, out),
        "orders": lambda: orders.fit(corpus, out, args.seed),
        "trajectory": lambda: trajectory.fit(corpus, out),
        "calls": lambda: calls.fit(corpus, out, args.seed),
        "topics": lambda: topics.fit(corpus, out, args.seed),
        "tagger": lambda: tagger.fit(corpus, out, tagger.TaggerRecipe(), args.seed),
    }
    wanted = args.only or STAGES[1:]
    for stage in (*STAGES, *EXTRA_STAGES):
        is_due = args.pretrain if stage == "pretrain" else stage in wanted
        if not is_due or (stage in manifest.stages and stage not in (args.only or ())):
            continue
        started = time.monotonic()
        fitters[stage]()
        outdated = (stage, *_MEASURES) if stage in _MODELS else (stage,)
        manifest = replace(manifest, stages=(*(own for own in manifest.stages if own not in outdated), stage))
        manifest.save(out)
        print(f"{stage}: done in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return 0
