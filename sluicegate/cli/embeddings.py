import argparse
from pathlib import Path

import numpy as np

from sluicegate.core import InputError
from sluicegate.models.embedding import Embedder, EmbeddingDetector
from sluicegate.models.hub import ModelSource
from sluicegate.training import paper
from sluicegate.training.corpus import read_rows
from sluicegate.training.evaluation.measures import mean, table, total
from sluicegate.tuning.rates import Rate


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "corpus", type=Path, metavar="CORPUS", help="the corpus's folder; its train part is used"
    )
    parser.add_argument("--model", required=True, help="the embedder's hub name or folder")
    parser.add_argument("--onnx-file", metavar="FILE", help="an ONNX file within the model")
    parser.add_argument(
        "--prefix", default="", help="what the embedder expects before a text, such as 'query:'"
    )
    parser.add_argument("--trust-remote-code", action="store_true", help="run the model's own Python code")
    parser.add_argument("--window", type=int, default=128, help="tokens read at once (default: 128)")
    parser.add_argument("--rows", type=int, default=3000, help="prompts to use (default: 3000)")
    parser.add_argument(
        "--only", action="append", choices=paper.DETECTORS, help="fit this one; repeat for more"
    )
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="save each detector here, fitted on all the rows"
    )


def run(args: argparse.Namespace) -> int:
    if args.window < 16:
        raise InputError("--window must be at least 16")
    if args.out:
        try:
            args.out.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"cannot write to {args.out}: {error.strerror}") from None
    rows = paper.even_sample(read_rows(args.corpus, "prompts", "train"), args.rows, args.seed)
    source = ModelSource(args.model, onnx_file=args.onnx_file, trust_remote_code=args.trust_remote_code)
    embedder = Embedder(source, args.window, args.prefix)
    vectors = paper.embed_openings(embedder, rows)
    attacks = np.array([row["label"] == "attack" for row in rows])
    lines = []
    for name in args.only or paper.DETECTORS:
        folds = paper.cross_validate(name, vectors, attacks, [str(row["group"]) for row in rows], args.seed)
        caught, alarms = (total(side) for side in zip(*folds, strict=True))
        f1s = [fold.f1 for fold in folds]
        missed = Rate(caught.total - caught.hits, caught.total)
        lines.append([name, f"{mean(f1s):.3f}", f"{min(f1s):.2f} to {max(f1s):.2f}", alarms, missed])
        if args.out:
            fitted = paper.DETECTORS[name](vectors, attacks, args.seed)
            EmbeddingDetector.save(args.out / f"{name}.npz", fitted, embedder)
    print(table(["Detector", "Mean F1", "F1 by fold", "FPR", "FNR"], lines))
    return 0
