"""Compare finished runs: tables for the terminal, Markdown, LaTeX and CSV, and a page of plots."""

from collections.abc import Sequence
from pathlib import Path

from data_provider.errors import InputError, listing
from exp.cli import command_parser
from exp.storage.records import REPORT, RESULTS


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("report [FOLDER ...] [--output DIR]", __doc__)
    add = parser.add_argument
    add("folders", nargs="*", metavar="FOLDER", help=f"Runs, or folders of runs. Unset: {RESULTS}.")
    add("--output", type=Path, default=REPORT, metavar="DIR", help="Default: %(default)s.")
    parsed = parser.parse_args(arguments)
    folders = parsed.folders or [str(RESULTS)]

    from exp.studies.report.comparison import Comparison
    from exp.studies.report.files import report_files, write_report
    from exp.studies.report.runs import find_runs

    output = report_files(parsed.output.expanduser(), inputs={})
    output.check()
    runs, notes = find_runs(Path(folder).expanduser() for folder in folders)
    if not runs:
        hint = notes[0] if notes else "Train one, or name the folder that holds them."
        raise InputError(f"there is no finished run in {listing(folders)}. {hint}")
    write_report(Comparison.of(runs, notes), output)
