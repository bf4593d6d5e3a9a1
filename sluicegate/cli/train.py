import argparse
import shutil
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from pathlib import Path

from sluicegate.core import InputError
from sluicegate.models.arrays import SHIPPED
from sluicegate.models.bundle import FILES, MANIFEST, Manifest, sha256, verified
from sluicegate.models.encoder import GRAPH
from sluicegate.training import instructions, lexicon, orders, perplexity, trajectory
from sluicegate.training.calls import fitting as calls
from sluicegate.training.cascade import fine_tuning, pretraining, teacher, thresholds
from sluicegate.training.cascade.mining import with_false_alarms
from sluicegate.training.corpus import training_hash
from sluicegate.training.tagger import fitting as tagger
from sluicegate.training.topics import fitting as topics

_MODELS = ("pretrain", "lexicon", "perplexity", "instructions", "encoder", "ngrams")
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
    start.add_argument("--pretrain", action="store_true", help="start from a hub model, on a CPU or a GPU")
    start.add_argument(
        "--teacher", action="store_true", help="start from a large hub model; this needs a GPU"
    )
    parser.add_argument(
        "--only",
        action="append",
        choices=(*STAGES[1:], *EXTRA_STAGES),
        help="run this stage; repeat for more",
    )
    parser.add_argument("--seed", type=int, default=0)


def _hub_model(args: argparse.Namespace) -> str | None:
    return (
        pretraining.Pretraining.base if args.pretrain else teacher.Teaching.teacher if args.teacher else None
    )


def _cascade_fitters(args: argparse.Namespace, start: Path) -> dict[str, Callable[[], None]]:
    """`start` has the models that the last two stages begin with. The first stage makes them."""
    corpus, out, seed = args.corpus, args.out, args.seed
    if args.pretrain:
        recipe = pretraining.Pretraining()
        mined = cache(lambda: with_false_alarms(recipe.data(corpus, seed), start))
        return {
            "pretrain": lambda: pretraining.fit_scouts(corpus, start, recipe, seed),
            "encoder": lambda: pretraining.fit_encoder(mined(), start, out, recipe, seed),
            "ngrams": lambda: pretraining.fit_ngram_models(mined(), out, recipe, seed),
        }
    plan = fine_tuning.FineTuning()
    data = cache(lambda: fine_tuning.training_data(corpus, start, plan, seed))
    return {
        "pretrain": lambda: teacher.fit(corpus, start, teacher.Teaching(), seed),
        "encoder": lambda: fine_tuning.fit_encoder(data(), start, out, plan, seed),
        "ngrams": lambda: fine_tuning.fit_ngram_models(data(), start, out, plan, seed),
    }


def _resumed(args: argparse.Namespace) -> Manifest:
    """What an earlier run left in the output folder, or a new manifest."""
    if args.out.resolve() == args.start.resolve():
        raise InputError("--out must not be the bundle that training starts from")
    origin = _hub_model(args) or sha256(verified(args.start) / GRAPH)
    new = Manifest(training_hash(args.corpus), origin, args.seed)
    if not (args.out / MANIFEST).exists():
        return new
    earlier = Manifest.load(args.out)
    if replace(earlier, stages=(), files={}) != new:
        raise InputError(f"{args.out} was trained with another corpus, start or seed; name a new folder")
    return earlier


def run(args: argparse.Namespace) -> int:
    corpus, out, from_hub = args.corpus, args.out, _hub_model(args) is not None
    if not corpus.is_dir():
        raise InputError(f"{corpus} is not a folder")
    manifest = _resumed(args)
    start = out / "pretrained" if from_hub else args.start
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name in FILES:
            if not (from_hub or (out / name).exists()):
                shutil.copyfile(start / name, out / name)
    except OSError as error:
        raise InputError(f"cannot write to {out}: {error.strerror}") from error

    fitters = _cascade_fitters(args, start) | {
        "lexicon": lambda: lexicon.fit(corpus, out),
        "perplexity": lambda: perplexity.fit(corpus, out, args.seed),
        "instructions": lambda: instructions.fit(corpus, out, args.seed),
        "thresholds": lambda: thresholds.fit(corpus, out),
        "orders": lambda: orders.fit(corpus, out, args.seed),
        "trajectory": lambda: trajectory.fit(corpus, out),
        "calls": lambda: calls.fit(corpus, out, args.seed),
        "topics": lambda: topics.fit(corpus, out, args.seed),
        "tagger": lambda: tagger.fit(corpus, out, tagger.TaggerRecipe(), args.seed),
    }
    wanted = args.only or STAGES[1:]
    for stage in (*STAGES, *EXTRA_STAGES):
        is_due = from_hub if stage == "pretrain" else stage in wanted
        if not is_due or (stage in manifest.stages and stage not in (args.only or ())):
            continue
        started = time.monotonic()
        fitters[stage]()
        outdated = (stage, *_MEASURES) if stage in _MODELS else (stage,)
        manifest = replace(manifest, stages=(*(own for own in manifest.stages if own not in outdated), stage))
        manifest.save(out)
        print(f"{stage}: done in {time.monotonic() - started:.0f} s", file=sys.stderr)
    return 0
