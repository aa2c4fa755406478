"""Time tonari beside its peers, check its answers and print the ratios."""

import argparse
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from benchmarks import machine, report, suites
from benchmarks.contest import Case, Options, PeerTime, Skip, time_ours, time_peers

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]


def argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: headline)")
    add("--only", default="", metavar="PATTERN", help="run cases whose name matches this regex")
    add("--npz", nargs="+", type=Path, default=[], metavar="FILE",
        help="your own sets, each with X_train, y_train and X_test")  # fmt: skip
    add("--data", type=Path, metavar="DIR", help="a folder of the real sets, as NAME.npz")
    add("--threads", type=int, default=machine.usable_cores(), metavar="N")
    add("--isa", choices=machine.ISA_FLAGS, default=os.environ.get("TONARI_ISA"),
        help="cap tonari's instruction set; avx2 caps the peers too")  # fmt: skip
    add("--json", type=Path, metavar="FILE", help="also save the results here")
    add("--peers-from", nargs="+", action="extend", type=Path, default=[], metavar="FILE",
        help="reuse the peers' times from an earlier --json")  # fmt: skip
    add("--peers-only", action="store_true", help="do not run tonari")
    return parser


def chosen_cases(arguments: argparse.Namespace, options: Options) -> dict[str, Iterable[Case]]:
    # These load NumPy, which reads the environment that `machine.configure` has just set.
    from benchmarks import classify, datasets

    names = arguments.suites or ([] if arguments.npz else ["headline"])
    chosen = {name: import_module(f"benchmarks.suites.{name}").cases(options) for name in names}
    if arguments.npz:
        chosen["npz"] = [
            classify.case(options, path.stem, lambda path=path: datasets.from_npz(path))
            for path in arguments.npz
        ]
    return chosen


def run_case(
    suite: str, case: Case, earlier: dict[tuple[str, ...], dict[str, PeerTime]], peers_only: bool
) -> report.Result:
    contest = case.build()
    reused = earlier.get((suite, case.name, contest.shape))
    peers = reused or time_peers(contest)
    result = report.Result(
        suite, case.name, contest.shape, contest.repeats, case.target, peers, bool(reused)
    )
    if not peers_only:
        try:
            result.ours, result.fault = time_ours(contest)
        except Skip:
            raise
        except Exception as error:  # One broken case must not cost the rest of a long run.
            traceback.print_exc()
            result.fault = repr(error)
    return result


def main() -> int:
    parser = argument_parser()
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite named {unknown[0]}; choose from {', '.join(SUITES)}")
    if arguments.threads < 1:
        parser.error("--threads must be at least 1")
    for path in [*arguments.npz, *arguments.peers_from]:
        if not path.is_file():
            parser.error(f"no such file: {path}")

    isa = machine.configure(arguments.threads, arguments.isa)
    options = Options(arguments.threads, isa, arguments.data)
    setting = {
        "cpu": machine.cpu_name(),
        "threads": options.threads,
        "openblas": os.environ.get("OPENBLAS_CORETYPE", "default"),
    }
    earlier: dict[tuple[str, ...], dict[str, PeerTime]] = {}
    try:
        wanted = re.compile(arguments.only, re.IGNORECASE)
        for path in arguments.peers_from:
            earlier |= report.load_peers(path, setting)
    except (re.error, ValueError) as error:
        parser.error(str(error))

    print(", ".join(f"{key}: {value}" for key, value in {**setting, "isa": isa}.items()))
    print("~ estimated from part of the queries" + "; * timed in an earlier run" * bool(earlier))
    results: list[report.Result] = []
    for suite, cases in chosen_cases(arguments, options).items():
        report.print_heading(suite)
        for case in filter(lambda case: wanted.search(case.name), cases):
            try:
                results.append(run_case(suite, case, earlier, arguments.peers_only))
            except Skip as reason:
                print(f"{case.name:<26} skipped: {reason}")
                continue
            report.print_result(results[-1])
            if arguments.json:
                report.save(arguments.json, setting, results)
        report.print_summary([result for result in results if result.suite == suite])
    return int(any(result.fault for result in results))


if __name__ == "__main__":
    sys.exit(main())
