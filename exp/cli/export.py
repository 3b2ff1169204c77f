"""Write a trained model as ONNX, with its scaling, and check it with onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

from exp.cli import command_parser, given_options, model_files, output_file
from exp.config.flags import add_option
from exp.config.options import OPTIONS
from exp.failure import require
from exp.storage.choice import find_checkpoint

OUTPUT = "model.onnx"


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("export --checkpoint PATH [--output FILE]", __doc__)
    add = parser.add_argument
    add("--checkpoint", required=True, metavar="PATH", help="A checkpoint, or its folder.")
    add("--output", metavar="FILE", help=f"Unset: {OUTPUT}, unless that is a file of yours.")
    add_option(parser, OPTIONS["level"], help="Add the bounds of these intervals as outputs.")
    add_option(parser, OPTIONS["quantiles"], help="Add these quantiles as outputs.")
    for name in ("model_dir", "threads"):
        add_option(parser, OPTIONS[name])
    parsed = parser.parse_args(arguments)
    given, checkpoint = given_options(parsed), find_checkpoint(Path(parsed.checkpoint))
    inputs = model_files(checkpoint, parsed.output or OUTPUT)
    output = output_file("output", parsed.output, [".onnx"], inputs, default=OUTPUT)
    output.check()
    for module in ("onnxscript", "onnxruntime"):
        require(module, extra="onnx")

    from exp.forecast.forecast import Request
    from exp.forecast.onnx_export import export
    from exp.storage.checkpoint import Checkpoint

    saved = Checkpoint.load(checkpoint)
    facts = {key: saved.data[key] for key in ("time_step", "calendar")}
    facts["utc"] = saved.data["utc"] and not saved.file_format().grid.local_habits
    request = Request(given.get("level") or (), given.get("quantiles") or ())
    content, lines = export(saved.predictor(saved.options(given)), request, facts)
    with output.staged() as scratch:
        (scratch / output.path.name).write_bytes(content)
    print(f"Model: {output.path}.", "\n".join(lines))
