import argparse

from sluicegate.cli import options
from sluicegate.core import InputError
from sluicegate.policies.loading import PolicyLoader
from sluicegate.service import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_policy(parser)
    parser.add_argument(
        "--upstream",
        metavar="URL",
        help="the server to guard, in place of `upstream.url`; with neither, only gateways' calls are served",
    )
    parser.add_argument("--mode", choices=("log", "block"), help="put every tenant in this mode")
    options.add_listeners(parser)
    parser.add_argument("--workers", type=int, default=1, help="processes to serve with (default: 1)")
    options.add_state_dir(parser)


def run(args: argparse.Namespace) -> int:
    if args.workers < 1:
        raise InputError("--workers must be at least 1")
    return serve(
        PolicyLoader(args.policy, serving=True, upstream=args.upstream, mode=args.mode),
        host=args.host,
        port=args.port,
        admin_port=args.admin_port,
        workers=args.workers,
        state_dir=args.state_dir,
    )
