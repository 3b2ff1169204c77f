"""A checkpoint as an ONNX model that takes and gives the file's units."""

import io
import json
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from data_provider.errors import InputError, listing
from data_provider.time_marks import time_marks
from data_provider.windows import Batch
from exp.forecast.forecast import Request
from exp.forecast.predictor import Predictor
from exp.forecast.scaling import bounded

TRACED, CHECKED = 3, (1, 7)  # batch sizes
TOLERANCE = 1e-3  # of a channel's standard deviation


class InUnits(nn.Module):
    def __init__(self, predictor: Predictor, quantiles: Sequence[float]) -> None:
        super().__init__()
        self.predictor, self.model, self.quantiles = predictor, predictor.network.model, quantiles
        scaling = predictor.scaling
        self.mean, self.scale = (
            torch.from_numpy(rows[0]) for rows in vars(scaling.scaler).values()
        )
        self.low, self.high = torch.from_numpy(scaling.ranges[:, 0]).float()

    def forward(self, values: Tensor, clock: Tensor, marks: Tensor, known: Tensor) -> list[Tensor]:
        network, schema = self.predictor.network, self.predictor.schema
        (L, H), targets = network.shape[:2], network.targets
        x = ((values.double() - self.mean) / self.scale).float()  # [B, L, C]
        offsets = self.predictor.offsets(x[..., targets], self.quantiles)
        if not schema.calendar:
            marks = x.new_zeros(x.shape[0], *marks.shape[1:])
        label = L - (network.config.label_len or 0)
        x_dec, unknown = F.pad(x[:, label:], (0, 0, 0, H)), x.new_zeros(x.shape[0], H, x.shape[2])
        batch = Batch(
            *(x, marks[:, :L], x_dec, marks[:, label:], clock if schema.has_clock else None),
            target=unknown,
            known=known if schema.known else None,
        )
        scaled = network.forecast(batch)[0] + offsets  # [1 + Q, B, H, targets]
        y = (scaled.double() * self.scale[targets] + self.mean[targets]).float()
        low = values.amin(1, keepdim=True).minimum(self.low)[..., targets]
        high = values.amax(1, keepdim=True).maximum(self.high)[..., targets]
        return list(bounded(y, low, high).unbind())


def export(
    predictor: Predictor, request: Request, facts: dict[str, Any]
) -> tuple[bytes, list[str]]:
    """The file, and lines about it. There is none unless onnxruntime gives what the model gives."""
    network, schema, name = predictor.network, predictor.schema, predictor.network.source.model
    if len(predictor.scaling.labels) > 1 or schema.static:
        raise InputError(
            "a model of several series scales each by its id, which ONNX cannot hold. Use predict, "
            "or train it with --layout wide."
        )
    module = InUnits(predictor, list(request.suffixes().values())).eval()
    if module.quantiles:
        predictor.calibrated()
    inputs, batch = _inputs(module, TRACED), {0: torch.export.Dim("batch")}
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
        facts = facts | {"columns": schema.channels, "forecast_columns": schema.targets}
        facts |= {"known": schema.known, "categories": schema.categories} if schema.known else {}
        program.model.metadata_props.update({key: json.dumps(fact) for key, fact in facts.items()})
        content = program.model_proto.SerializeToString()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = network.config.threads or 0  # 0 is one for each core
        session = onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
        error = max(_difference(module, session, _inputs(module, size)) for size in CHECKED)
    if not error <= TOLERANCE:
        raise InputError(
            f"as ONNX, {name} forecasts otherwise, by {error:.2g} standard deviations, "
            "so nothing was written. Use predict, or another model."
        )
    lines = [f"onnxruntime agrees to {error:.1g} standard deviations."]
    mean, scale = module.mean.numpy(), module.scale.numpy()
    if len(coarse := np.flatnonzero(np.spacing(np.abs(mean).astype(np.float32)) > 0.01 * scale)):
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


def _inputs(module: InUnits, size: int) -> dict[str, Tensor]:
    """Noise of each channel's size, in windows that start at different times."""
    config, calendar = module.predictor.network.config, module.predictor.schema.calendar
    rows = 5 * np.arange(size)[:, None] + np.arange(sum(config.lengths))  # [B, L + H]
    steps, stamps, random = np.arange(rows.max() + 1), None, np.random.default_rng(0)
    if calendar:
        stamps = calendar.stamps(calendar.places(np.array(["2024"], "datetime64[us]")) + steps)
        steps = calendar.clock(stamps)
    noise = torch.tensor(random.standard_normal((size, config.seq_len, len(module.mean))))
    known = random.integers(0, 3, (*rows.shape, max(len(module.predictor.schema.known), 1)))
    return {
        "values": (noise * module.scale + module.mean).float(),
        "clock": torch.tensor(steps[rows[:, 0]]),
        "marks": torch.tensor(time_marks(stamps, len(steps), config.embed, config.freq)[rows]),
        "known": torch.tensor(known).float(),
    }


def _difference(module: InUnits, session: Any, inputs: dict[str, Tensor]) -> float:
    """The largest, in standard deviations, beyond what single precision can tell apart."""
    theirs = np.stack(
        session.run(None, {p.name: inputs[p.name].numpy() for p in session.get_inputs()})
    )
    ours = torch.stack(module(**inputs)).numpy()
    beyond = np.abs(theirs - ours) - np.spacing(np.abs(ours))
    return float(
        (beyond.clip(min=0) / module.scale[module.predictor.network.targets].numpy()).max()
    )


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
