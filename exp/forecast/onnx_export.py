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
from exp.exp_basic import Exp_Basic
from exp.forecast.predictor import Predictor
from exp.output.destination import Destination

TRACED, CHECKED = 3, (1, 7)  # batch sizes
TOLERANCE = 1e-3  # of a channel's standard deviation


class InUnits(nn.Module):
    def __init__(self, predictor: Predictor, exp: Exp_Basic, levels: Sequence[float]) -> None:
        super().__init__()
        self.exp, self.model = exp, exp.model
        self.intervals = predictor.intervals() if levels else None
        self.quantiles = [predictor.intervals().quantile(level) for level in levels]
        self.is_constant = torch.from_numpy(predictor.is_constant)
        self.mean, self.scale = (
            torch.from_numpy(a) for a in (exp.data.scaler.mean, exp.data.scaler.scale)
        )

    def forward(self, values: Tensor, clock: Tensor, marks: Tensor) -> list[Tensor]:
        exp, (L, H) = self.exp, self.exp.config.lengths
        x = ((values.double() - self.mean) / self.scale).float()  # [B, L, C]
        spread = self.intervals.spread(x[..., exp.targets]) if self.intervals else 0
        if not exp.data.calendar:
            marks = x.new_zeros(x.shape[0], *marks.shape[1:])
        known = L - (exp.config.label_len or 0)
        x_dec, unknown = F.pad(x[:, known:], (0, 0, 0, H)), x.new_zeros(x.shape[0], H, x.shape[2])
        steps = clock if exp.data.calendar else None
        y, _ = exp.forecast(Batch(x, marks[:, :L], x_dec, marks[:, known:], steps, unknown))
        is_same = (values == self.mean.float()).all(1, keepdim=True)
        moves = ~(self.is_constant & is_same)[..., exp.targets]
        y, spread = y * moves, spread * moves
        bounds = [y + sign * q * spread for q in self.quantiles for sign in (-1, 1)]
        mean, scale = self.mean[exp.targets], self.scale[exp.targets]
        return [(rows.double() * scale + mean).float() for rows in (y, *bounds)]


def export(predictor: Predictor, levels: Sequence[float], output: Destination) -> None:
    """Nothing is written unless onnxruntime gives what the model gives."""
    exp = predictor.experiment(predictor.example(extra_rows=5 * max(CHECKED)))
    module = InUnits(predictor, exp, levels).eval()
    outputs = ["forecast", *(f"{end}-{level:g}" for level in levels for end in ("lo", "hi"))]
    inputs, batch = _inputs(exp, TRACED), {0: torch.export.Dim("batch")}
    with _quietly(exp.config.model), torch.no_grad(), exp.graphs_held():
        program: Any = torch.onnx.export(
            module,
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=outputs,
            dynamic_shapes=[batch] * len(inputs),
            dynamo=True,
            verbose=False,
        )
        graph, columns = program.model.graph, exp.data.table.columns
        _remove_unused_inputs(graph)
        for node in graph.all_nodes():  # stack traces, with the paths of this installation
            node.metadata_props.clear()
        facts: dict[str, Any] = {"columns": columns, "forecast_columns": columns[exp.targets]}
        facts |= {key: predictor.saved.data[key] for key in ("time_step", "calendar")}
        facts["utc"] = predictor.saved.data["utc"] and not predictor.trained.grid.local_habits
        program.model.metadata_props.update({key: json.dumps(fact) for key, fact in facts.items()})
        content = program.model_proto.SerializeToString()
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads = exp.config.threads or 0  # 0 is one for each core
        session = onnxruntime.InferenceSession(content, settings, ["CPUExecutionProvider"])
        error = max(_difference(module, session, _inputs(exp, size)) for size in CHECKED)
    if not error <= TOLERANCE:
        raise InputError(
            f"as ONNX, {exp.config.model} forecasts otherwise, by {error:.2g} standard deviations, "
            "so nothing was written. Use predict, or another model."
        )
    with output.staged() as scratch:
        (scratch / output.path.name).write_bytes(content)
    print(f"Model: {output.path}. onnxruntime agrees to {error:.1g} standard deviations.")
    mean, scale = exp.data.scaler.mean, exp.data.scaler.scale
    if len(coarse := np.flatnonzero(np.spacing(np.abs(mean).astype(np.float32)) > 0.01 * scale)):
        names = listing([columns[i] for i in coarse])
        print(f"Note: float32 blurs the changes of {names}. Subtract its level, and train again.")
    for kind, ports in (("input", session.get_inputs()), ("output", session.get_outputs())):
        for port in ports:
            print(f"  {kind:<8}{port.name} [{', '.join(map(str, port.shape))}]")


def _remove_unused_inputs(graph: Any) -> None:
    """One that is only asked for the batch size is unused too: the first input knows that."""
    for port in list(graph.inputs)[1:]:
        if all(node.op_type == "Shape" for node, _ in port.uses()):
            for node, place in list(port.uses()):
                node.replace_input_with(place, graph.inputs[0])
            graph.inputs.remove(port)


def _inputs(exp: Exp_Basic, size: int) -> dict[str, Tensor]:
    data, config, everything = exp.data, exp.config, slice(None)
    rows = 5 * np.arange(size)[:, None] + np.arange(sum(config.lengths))  # [B, L + H]
    marks = time_marks(data.stamps(everything), len(data.table), config.embed, config.freq)
    clock = data.clock(everything)
    return {
        "values": torch.tensor(data.table.values[rows[:, : config.seq_len]]).float(),
        "clock": torch.tensor(rows[:, 0] if clock is None else clock[rows[:, 0]]),
        "marks": torch.tensor(marks[rows]),
    }


def _difference(module: InUnits, session: Any, inputs: dict[str, Tensor]) -> float:
    """The largest, in standard deviations, beyond what single precision can tell apart."""
    theirs = np.stack(
        session.run(None, {p.name: inputs[p.name].numpy() for p in session.get_inputs()})
    )
    ours = torch.stack(module(**inputs)).numpy()
    beyond = np.abs(theirs - ours) - np.spacing(np.abs(ours))
    return float((beyond.clip(min=0) / module.scale[module.exp.targets].numpy()).max())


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
