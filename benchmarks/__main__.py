"""python -m benchmarks --corpus FOLDER: prints the tables of docs/evidence/performance.md."""

import argparse
import resource
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp
import uvloop

from benchmarks import report
from benchmarks.contest import contest
from benchmarks.features import TITLES, features
from benchmarks.load import Client
from benchmarks.scale import Rows, scale
from benchmarks.servers import Launcher
from benchmarks.traffic import Traffic
from benchmarks.workloads import commands, workloads

PARTS = ("contest", "scale", "workloads", "features", "commands")


async def main(args: argparse.Namespace, launcher: Launcher) -> None:
    traffic = Traffic(args.corpus)
    connector = aiohttp.TCPConnector(limit=0, keepalive_timeout=2)
    async with launcher.model() as model, aiohttp.ClientSession(connector=connector) as session:
        client = Client(session, model)
        if "contest" in args.parts:
            results = await contest(launcher, client, traffic, peers=not args.no_peers)
            print(*report.contest_tables(results), sep="\n")
            if args.chart:
                args.chart.write_text(report.chart(results))
        if "scale" in args.parts:
            await _print(scale(launcher, client, traffic), "Case", "Measured")
        if "workloads" in args.parts:
            titles = ("Traffic", "Requests/s", "CPU a request, ms", "Replies", "Ready, s")
            await _print(workloads(launcher, client, traffic), *titles)
        if "features" in args.parts:
            await _print(features(launcher, client, traffic), "Policy", *TITLES)
        if "commands" in args.parts:
            await _print(commands(launcher, traffic), "Command", "Time")


async def _print(rows: Rows, *titles: str) -> None:
    print(report.header(*titles))
    async for name, figures in rows:
        print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--no-peers", action="store_true", help="compare with the bare proxy alone")
    parser.add_argument("--peers", type=Path, default=Path(".venv-peers"), help="where to install the peers")
    parser.add_argument("--chart", type=Path, help="write the chart to this SVG file")
    arguments = parser.parse_args()
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with TemporaryDirectory() as scratch:
        uvloop.run(main(arguments, Launcher(Path(scratch), arguments.peers.absolute())))
