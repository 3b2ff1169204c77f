"""A checkpoint as an ONNX model that takes and gives the file's units."""

import io
import json
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from data_provider.errors import InputError, listing
from exp.forecast.exported import Exported
from exp.forecast.forecast import Request
from exp.forecast.predictor import Predictor

TRACED, CHECKED = 3, (1, 7)  # batch sizes
TOLERANCE = 1e-3  # of a channel's standard deviation


def export(
    predictor: Predictor, request: Request, facts: dict[str, Any]
) -> tuple[bytes, list[str]]:
    """The file, and lines about it. There is none unless onnxruntime gives what the model gives."""
    network, schema, name = predictor.network, predictor.schema, predictor.network.source.model
    if not network.config.is_network:
        raise InputError(f"{name} is no network of ours, so it has no ONNX form. Use predict.")
    module = Exported(predictor, list(request.suffixes().values())).eval()
    if module.quantiles:
        predictor.calibrated()
    inputs, batch = module.examples(TRACED), {0: torch.export.Dim("batch")}
    with _quietly(name), torch.no_grad(), network.graphs_held():
        program: Any = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["forecast", *request.suffixes()],
            dynamic_shapes=[batch] * len(inputs),
            dynamo=True,
            verbose=False,
        )
        _remove_unused_inputs(graph := program.model.graph)
        for node in graph.all_nodes():  # stack traces, with the paths of this installation
            node.metadata_props.clear()
        facts = facts | module.facts()
        program.model.metadata_props.update({key: json.dumps(fact) for key, fact in facts.items()})
        content = program.model_proto.SerializeToString()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = network.config.threads or 0  # 0 is one for each core
        session = onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
        error = max(_difference(module, session, module.examples(size)) for size in CHECKED)
    if not error <= TOLERANCE:
        raise InputError(
            f"as ONNX, {name} forecasts otherwise, by {error:.2g} standard deviations, "
            "so nothing was written. Use predict, or another model."
        )
    lines = [f"onnxruntime agrees to {error:.1g} standard deviations."]
    mean, scale = module.means.numpy(), module.scales.numpy()
    is_coarse = np.spacing(np.abs(mean).astype(np.float32)) > 0.01 * scale
    if len(coarse := np.flatnonzero(is_coarse.any(axis=0))):
        names = listing([schema.channels[i] for i in coarse])
        lines += [
            f"Note: float32 blurs the changes of {names}. Subtract its level, and train again."
        ]
    for kind, ports in (("input", session.get_inputs()), ("output", session.get_outputs())):
        lines += [f"  {kind:<8}{port.name} [{', '.join(map(str, port.shape))}]" for port in ports]
    return content, lines


def _remove_unused_inputs(graph: Any) -> None:
    """One that is only asked for the batch size is unused too: the first input knows that."""
    for port in list(graph.inputs)[1:]:
        if all(node.op_type == "Shape" for node, _ in port.uses()):
            for node, place in list(port.uses()):
                node.replace_input_with(place, graph.inputs[0])
            graph.inputs.remove(port)


def _difference(module: Exported, session: Any, inputs: dict[str, Tensor]) -> float:
    """The largest, in standard deviations, beyond what single precision can tell apart."""
    theirs = np.stack(
        session.run(None, {p.name: inputs[p.name].numpy() for p in session.get_inputs()})
    )
    ours = torch.stack(module(**inputs)).numpy()
    beyond = np.abs(theirs - ours) - np.spacing(np.abs(ours))
    scale = module.scales[inputs["series"], None, module.predictor.network.targets]
    return float((beyond.clip(min=0) / scale.numpy()).max())


@contextmanager
def _quietly(model: str) -> Iterator[None]:
    """The exporter reports at length, also when all is well."""
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            redirect_stdout(io.StringIO()),
            redirect_stderr(io.StringIO()),
        ):
            yield
    except Exception as error:  # it has no one class for what it cannot translate
        reason = str(error.__cause__ or error).strip().partition("\n")[0][:200].rstrip(".")
        raise InputError(f"{model} cannot be written as ONNX ({reason}). Use predict.") from error
    finally:
        logging.disable(logging.NOTSET)
