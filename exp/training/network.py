"""The one adapter between a model with TSlib's interface and the rest of the program."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook

from data_provider.dataset import Dataset
from data_provider.errors import InputError, listing
from data_provider.log import progress_bar
from data_provider.origins import Origins
from data_provider.peers import Peers
from data_provider.schema import Schema
from data_provider.splits import Part
from data_provider.windows import Batch, Shape, Windows
from exp.config.options import FORECAST_TASK, OPTIONS, QUANTILE, TRAINING, Config, DeviceOptions
from exp.config.sources import ModelSource
from exp.parallel.pool import Pool
from exp.training import distributed
from exp.training.auto.effort import affordable_windows, work
from exp.training.device import choose_device, has_bfloat16, make_repeatable, reset_peak_memory
from exp.training.losses import LOSSES, pinball, without_missing
from exp.training.pretrained import weights_folder
from exp.training.tslib.bridge import checkout_errors, loader_options
from exp.training.tslib.configs import ModelConfigs
from exp.training.tslib.importer import checkout_model
from layers.ChannelGraph import ChannelGraph
from layers.QuantileHead import Quantiles, to_mean
from models import model_class

# In the largest tensor of an evaluation batch. On a CPU, larger ones would miss the cache.
CPU_ELEMENTS, GPU_ELEMENTS = 1 << 20, 1 << 24
SAMPLED_ELEMENTS, LEAST_SAMPLED = 1 << 24, 256  # for a fit in closed form; then in windows
VALIDATED, LEAST_VALIDATED = 250_000, 24  # as `work`; then in windows
LONGEST_TAIL = 3  # times the span of the other quantiles, in a mean
BELOW_FLOOR = 0.1  # the share of the gradient that a quantile gets there
INPUTS = ("clock", "known", "static", "observed", "zero", "series", "origin", "neighbours")
LIBRARY_FEATURES = 64  # that a baseline may hold for each step ahead
VALIDATED_SHARE = 8  # a model that learns nothing is validated on this part of a sample


class Prediction(NamedTuple):
    """In scaled units."""

    mean: Tensor  # [B, H, targets]
    target: Tensor  # the same
    quantiles: Tensor | None = None  # [B, H, targets, Q]
    raw: Quantiles | None = None  # that they were made from

    def stacked(self) -> Tensor:
        """`[1 + Q, B, H, targets]`: the mean, and then any quantiles."""
        if self.quantiles is None:
            return self.mean[None]
        return torch.cat([self.mean[None], self.quantiles.movedim(3, 0)])


class Network:
    """A model on its device. docs/architecture.md lists what it may declare."""

    def __init__(
        self, config: Config, schema: Schema, path: Path | None = None, peers: Peers | None = None
    ) -> None:
        """`config` is complete. `path` is the data's file, which a checkout's model may read."""
        self.config, self.schema, self.source = config, schema, config.only(ModelSource)
        self.device = choose_device(config.only(DeviceOptions))
        self.targets, self.peers = schema.target_channels, peers
        if config.threads:
            torch.set_num_threads(config.threads)
        reset_peak_memory(self.device)
        season = config.cycle if 1 < (config.cycle or 0) <= config.seq_len else 0
        self._configs = ModelConfigs(
            config,
            device=self.device,
            targets=self.targets,
            season=season,
            known_levels=schema.levels(schema.known),
            static_levels=schema.levels(schema.static),
            n_series=len(peers.labels) if peers else 0,
            n_neighbour=peers.neighbours.shape[1] if peers else 0,
            neighbour_leads=peers and peers.leads,
            **_services(config) if config.library else {},
            **loader_options(config.data, path if config.model_dir else None),
        )
        self.model = self._build().to(self.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self.is_streamlined = getattr(self.model, "streamlined", False)
        signature = inspect.signature(self.model.forward).parameters
        self.takes = [name for name in INPUTS if name in signature]
        self.probabilities: Sequence[float] = getattr(self.model, "probabilities", ())
        self.levels = torch.tensor(self.probabilities, device=self.device)
        if self.probabilities:
            self._to_mean = to_mean(self.probabilities).to(self.device)
        elif config.gives_quantiles:
            raise InputError(
                f"{config.model} forecasts no quantiles of its own, so it cannot learn from --loss "
                "Quantile. Leave that out: its quantiles then come from its held-out errors."
            )
        needs_clock = "clock" in self.takes and self.parameters and not self.probabilities
        if needs_clock and config.cycle and not schema.has_clock:
            raise InputError(
                f"--cycle {config.cycle} needs dates or a count of time to tell the phase, and the "
                "data has neither. Add a time column, or use --cycle 0."
            )
        ignored = getattr(self.model, "ignored_options", ()) if self.is_streamlined else ()
        self.shape = Shape(
            *config.lengths,
            label_len=None if "label_len" in ignored else config.label_len or 0,
            marks=None if "freq" in ignored else (config.embed, config.freq),
            season=season or 0,
            by_channel=self.is_streamlined and self.device.type == "cpu",
            masked=bool({*self.takes} & {*INPUTS[3:]}),
            heard=min(getattr(self.model, "heard", 0), config.seq_len),
        )
        self._window_elements = 0

    @property
    def size(self) -> int:
        """A model that is fitted in closed form has parameters too, though none is trained."""
        own = sum(p.numel() for p in self.parameters or self.model.parameters())
        return getattr(self.model, "size", own) if self.config.library else own

    @property
    def width(self) -> int:
        """`d_model`, or 0 for a model that has no use for it."""
        return 0 if self._configs.unread(["d_model"]) else self.config.d_model

    def _build(self) -> nn.Module:
        source = self.source
        try:
            with checkout_errors(source):
                build = checkout_model(source) if source.model_dir else model_class(source.model)
                make_repeatable(self.config.seed, self.device)  # after the import, which may draw
                return build(self._configs).float()
        except InputError:
            raise
        except ValueError as error:  # a model's way to refuse its options
            raise InputError(f"{source.model}: {error}") from error

    def windows(self, data: Dataset, origins: Origins | Part) -> Windows:
        if isinstance(origins, str):
            origins = self.origins(data, origins)
        return Windows.of(data, origins, self.shape, self.device, self.peers)

    def origins(self, data: Dataset, part: Part) -> Origins:
        if part == "val" and self.config.is_slow:
            most = max(affordable_windows(data.panel) // VALIDATED_SHARE, 1)
            return Origins.horizons(data, part, self.config.pred_len, most)
        origins = Origins.of(data, part, self.config.least_history, self.config.pred_len)
        if part == "val" and self.probabilities:  # such a model is slow, and is validated often
            each = work(len(self.schema.targets), self.config.pred_len)
            return origins.sample(max(VALIDATED // each, LEAST_VALIDATED))
        return origins

    @torch.no_grad()
    def prepare(self, data: Dataset, *, refit: bool = False) -> None:
        """Let the model fit what has a closed form: from unbroken rows, or else from windows."""
        has_inputs = any(getattr(self.schema, n) for n in ("known", "static") if n in self.takes)
        model: Any = self.model
        takes_rows = callable(getattr(model, "prepare", None))
        is_plain = takes_rows and data.is_plain and not has_inputs
        if hasattr(model, "prepare_from_windows") and not is_plain:
            L, H = self.shape[:2]
            width = (L + H) * (len(self.schema.channels) + len(self.schema.known))
            parts = [Origins.of(data, part, L, H) for part in ("train", "val")]
            # At one rate, so that a refit weighs the newest windows as it does the others.
            most = getattr(model, "sampled_windows", max(SAMPLED_ELEMENTS // width, LEAST_SAMPLED))
            rate = most / sum(map(len, parts))
            samples = (self.windows(data, o.sample(max(int(rate * len(o)), 1))) for o in parts)
            batches = [w.batch(torch.arange(len(w), device=self.device)) for w in samples]
            model.prepare_from_windows(*batches, refit)
        elif takes_rows:
            data = data.longest()
            takes, end = inspect.signature(model.prepare).parameters, data.borders.val
            arrays = {}
            if "clock" in takes and (clock := data.clock()) is not None:
                arrays["clock"] = clock[:end]
            if "observed" in takes and (lacks := np.isnan(data.panel.values[:end])).any():
                arrays["observed"] = ~lacks
            rows = (data.scaled(data.borders.rows(part)) for part in ("train", "val"))
            more: dict[str, Any] = {name: self._tensor(array) for name, array in arrays.items()}
            more |= {"refit": True} if refit and "refit" in takes else {}
            model.prepare(*map(self._tensor, rows), **more)

    def _tensor(self, array: Any) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def forecast(self, batch: Batch, model: nn.Module | None = None) -> Prediction:
        """`model` stands in for the network's own."""
        more, name = {key: getattr(batch, key) for key in self.takes}, self.source.model
        with checkout_errors(self.source):
            output = (self.model if model is None else model)(*batch[:4], **more)
        if self.probabilities:
            raw = output._replace(own=batch.by_row(output.own), plain=batch.by_row(output.plain))
            raw = raw if raw.mean is None else raw._replace(mean=batch.by_row(raw.mean))
            quantiles, target = raw.own.maximum(raw.floor), batch.target[..., self.targets]
            return Prediction(self.mean(quantiles, raw), target, quantiles, raw)
        if not isinstance(output, Tensor) or output.ndim != 3:
            found = list(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise InputError(f"{name} returned {found}; expected a tensor [B, H, C].")
        forecast, target = output.float(), batch.target[..., self.targets]
        if forecast.shape != target.shape:  # a slice's gradient is a copy, so only where needed
            kept = slice(-target.shape[2], None) if self.schema.past else slice(None)
            forecast = forecast[:, -self.shape.pred_len :, kept]
        if forecast.shape != target.shape:  # a loss would broadcast them
            raise InputError(
                f"{name} forecast the shape {list(forecast.shape)}; "
                f"expected [B, H, C] = {list(target.shape)}."
            )
        return Prediction(batch.by_row(forecast), target)

    def mean(self, quantiles: Tensor, raw: Quantiles) -> Tensor:
        """The outermost quantiles follow a few wild values, which must not move every forecast.

        Above a floor, such values are the lumps of a demand, and count in full.
        """
        if raw.mean is not None:
            return raw.mean
        inner = quantiles[..., 1:2], quantiles[..., -2:-1]
        tail = (LONGEST_TAIL * (inner[1] - inner[0])).where(raw.floor == -torch.inf, torch.inf)
        return (quantiles.clamp(inner[0] - tail, inner[1] + tail) * self._to_mean).sum(-1)

    def loss(self, prediction: Prediction, name: str, *, lacks_targets: bool) -> Tensor:
        """The mean over all targets, of which a missing one adds nothing."""
        forecast, target, quantiles, raw = prediction
        if name == QUANTILE and quantiles is not None and raw:
            if quantiles.requires_grad:  # so that one can rise from the floor again
                quantiles = quantiles.lerp(raw.own, BELOW_FLOOR)
            weight = ~target.isnan()[..., None] / raw.scale
            error = (target.nan_to_num()[..., None] - quantiles) * weight
            return pinball(error, self.levels).mean()
        return LOSSES[name](*without_missing(forecast, target) if lacks_targets else prediction[:2])

    def batches(
        self, windows: Windows, title: str, chosen: Tensor | None = None
    ) -> Iterator[Batch]:
        """For evaluation."""
        chosen = torch.arange(len(windows)) if chosen is None else chosen
        batches = chosen.to(self.device).split(self._batch_size(windows)) if len(chosen) else ()
        self.model.eval()
        with self.graphs_held():
            yield from map(windows.batch, progress(batches, title))

    @contextmanager
    def graphs_held(self) -> Iterator[None]:
        with ExitStack() as held:
            for module in self.model.modules():
                if isinstance(module, ChannelGraph):
                    held.enter_context(module.graph_held())
            yield

    def same_random_numbers_after(self) -> AbstractContextManager[None]:
        return torch.random.fork_rng([self.device] if self.device.type == "cuda" else [])

    @property
    def needed_rows(self) -> int:
        """Of a history. With fewer, the forecast suffers. A masked model is used to short ones."""
        L, H = self.shape[:2]
        return min(L, max(2 * self.shape.season, H)) if self.shape.masked else L

    @property
    def used_schema(self) -> Schema:
        """Without the known and static inputs that the model does not take."""
        schema = self.schema if "static" in self.takes else replace(self.schema, static=())
        return schema if "known" in self.takes else replace(schema, known=(), holidays=None)

    def unheard(self) -> list[str]:
        """Notes on the inputs that this model cannot use."""
        idle = [name for name in ("known", "static") if name not in self.takes]
        if self.config.task_name == FORECAST_TASK and not getattr(self.model, "reads_past", True):
            idle.append("past")
        return [
            f"{self.source.model} does not use the {role} input(s) {listing(names)}"
            + ". GraphPatchTST does under --loss Quantile, and so do Ridge and LightGBM"
            * (role != "past")
            for role in idle
            if (names := getattr(self.schema, role))
        ]

    def notes(self) -> list[str]:
        """What a baseline has to say about its forecasts so far."""
        model: Any = self.model
        return model.notes() if self.config.library and hasattr(model, "notes") else []

    def unused(self, names: Iterable[str], data: Dataset) -> list[str]:
        """Those of the options `names` that have no effect on this run."""
        names, config = list(names), self.config
        if any(v is self._configs for m in self.model.modules() for v in vars(m).values()):
            self._measure(self.windows(data, "val"))  # a model that keeps `configs` may read on
        idle = {*self._configs.unread(names), *getattr(self.model, "ignored_options", ())}
        if config.task_name == FORECAST_TASK:  # it sets the lookback and the quantiles too
            idle.discard("cycle")
        if config.precision != "auto" or not has_bfloat16(self.device):
            idle.add("use_amp")
        if self.device.type != "cuda" or distributed.size() > 1:
            idle.add("gpu")
        if self.device.type != config.gpu_type:
            idle.add("gpu_type")
        if not self.parameters:
            idle |= {name for name in names if OPTIONS[name].spec.group == TRAINING.title}
        if not config.model_dir:
            idle.add("model_dir")
        if not config.hands_out:
            idle |= {"jobs", "scheduler"}
        idle -= {*getattr(self.model, "used_options", ())}
        return [name for name in names if name in idle]

    def _batch_size(self, windows: Windows) -> int:
        """For evaluation, from the largest tensor that one window needs."""
        if not self.is_streamlined:  # it may mix the windows of a batch, as TimesNet does
            return self.config.batch_size
        if len(windows) == 1:
            return 1
        if not self.config.is_network:  # it splits a batch up itself
            steps = self.shape.seq_len + LIBRARY_FEATURES * self.shape.pred_len
            return max(1, GPU_ELEMENTS // (steps * len(self.schema.channels + self.schema.known)))
        budget = CPU_ELEMENTS if self.device.type == "cpu" else GPU_ELEMENTS
        # A batch that is small beside the weights would spend its time on loading them.
        return max(1, max(budget, min(4 * self.size, 4 * budget)) // self.window_elements(windows))

    def window_elements(self, windows: Windows) -> int:
        self._window_elements = self._window_elements or self._measure(windows)
        return self._window_elements

    @torch.no_grad()
    def _measure(self, windows: Windows) -> int:
        """Forecast two windows, and give the most elements that a layer put out for each."""
        batch = windows.batch(torch.zeros(2, dtype=torch.long, device=self.device))
        sizes = [batch.x_enc.numel() + batch.target.numel()]

        def note(module: nn.Module, inputs: object, output: object) -> None:
            sizes.append(output.numel() if isinstance(output, Tensor) else 0)

        with self.same_random_numbers_after(), register_module_forward_hook(note):
            self.model.eval()
            self.forecast(batch)
        return max(sizes) // 2


def _services(config: Config) -> dict[str, Any]:
    """What a baseline finds in its `configs`, besides the options."""
    folder = cache(partial(weights_folder, config))
    return {"map": pool(config).map, "progress": progress, "weights_folder": folder}


def pool(config: Config) -> Pool:
    return Pool(config.jobs or config.threads or torch.get_num_threads(), config.scheduler)


def progress(steps: Sequence[Any], title: str) -> Iterator[Any]:
    with progress_bar(title, len(steps)) as bar:
        for step in steps:
            yield step
            bar.update()
