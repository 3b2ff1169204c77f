"""Write a trained model as ONNX, with its scaling, and check it with onnxruntime."""

from collections.abc import Sequence
from pathlib import Path

from exp.commands import command_parser, given_options, output_file
from exp.config.flags import add_option
from exp.config.options import OPTIONS
from exp.failure import require
from exp.output.checkpoint_paths import find_checkpoint


def main(arguments: Sequence[str]) -> None:
    parser = command_parser("export --checkpoint PATH [--output FILE]", __doc__)
    add = parser.add_argument
    add("--checkpoint", required=True, metavar="PATH", help="A checkpoint, or its folder.")
    add("--output", default="model.onnx", metavar="FILE", help="Default: %(default)s.")
    add_option(parser, OPTIONS["level"], help="Add the bounds of these intervals as outputs.")
    add_option(parser, OPTIONS["model_dir"])
    parsed = parser.parse_args(arguments)
    given, checkpoint = given_options(parsed), find_checkpoint(Path(parsed.checkpoint))
    output = output_file("output", parsed.output, [".onnx"], checkpoint)
    for module in ("onnxscript", "onnxruntime"):
        require(module, extra="onnx")

    from exp.forecast.onnx_export import export
    from exp.forecast.predictor import Predictor
    from exp.output.checkpoint import Checkpoint

    export(Predictor(Checkpoint.load(checkpoint), given), given.get("level") or (), output)
