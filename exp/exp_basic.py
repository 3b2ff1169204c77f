"""What any experiment has: a config, data, a device and a model that it knows how to call."""

import inspect
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook
from tqdm import tqdm

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.splits import Part
from data_provider.windows import Batch, Windows
from exp.config.model_view import ModelConfigs
from exp.config.options import OPTIONS, TRAINING, Config
from exp.device import choose_device, has_bfloat16, make_repeatable, reset_peak_memory
from exp.sources import code_version
from exp.training import team
from exp.tslib.bridge import checkout_errors, loader_options
from exp.tslib.importer import checkout_model
from layers.ChannelGraph import ChannelGraph
from models import model_class

# In the largest tensor of an evaluation batch. On a CPU, larger ones would miss the cache.
CPU_ELEMENTS, GPU_ELEMENTS = 1 << 20, 1 << 24


class Exp_Basic:
    def __init__(self, config: Config, data: Dataset, *, verbose: bool = True) -> None:
        self.config, self.data, self.verbose = config, data, verbose
        self.device, self.targets = choose_device(config), config.targets
        self.precision = "fp32"  # of training

        if config.threads:
            torch.set_num_threads(config.threads)
        reset_peak_memory(self.device)
        self._configs = ModelConfigs(
            config, device=self.device, **loader_options(config, data.table)
        )
        self.model = self._build_model().to(self.device)
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        # A model that is fitted in closed form has parameters too, though none is trained.
        self.size = sum(p.numel() for p in self.parameters or self.model.parameters())
        # Its promise that the runner's shortcuts are safe. docs/architecture.md lists them.
        self.is_streamlined = getattr(self.model, "streamlined", False)
        self._takes_clock = "clock" in inspect.signature(self.model.forward).parameters
        if self._takes_clock and config.cycle and not data.calendar:
            raise InputError(
                f"--cycle {config.cycle} needs dates to tell the phase, and {data.table.name} has "
                "none. Add a time column, or use --cycle 0."
            )

    def _build_model(self) -> nn.Module:
        config = self.config
        try:
            with checkout_errors(config):
                build = checkout_model(config) if config.model_dir else model_class(config.model)
                make_repeatable(config.seed, self.device)  # after the import, which may draw
                return build(self._configs).float()
        except InputError:
            raise
        except ValueError as error:  # a model's way to refuse its options
            raise InputError(f"{config.model}: {error}") from error

    @cached_property
    def code(self) -> str:
        return code_version(self.config)

    def say(self, line: str) -> None:
        if self.verbose:
            print(line)

    def progress(self, steps: Sequence[Tensor], title: str) -> Iterator[Tensor]:
        # disable=None shows the bar on a terminal only.
        with tqdm(steps, title, leave=False, disable=None if self.verbose else True) as bar:
            yield from bar

    def windows(self, part: Part) -> Windows:
        return self.windows_in(self.data.borders.rows(part, context=self.config.seq_len))

    def windows_in(self, rows: slice, ahead: int = 0) -> Windows:
        """They may reach `ahead` steps past `rows`, where every target is missing."""
        c, data = self.config, self.data
        if ahead:
            data, rows = data.continued(rows, ahead), slice(None)
        lengths = (c.seq_len, c.label_len or 0, c.pred_len)
        windows = Windows.of(data, rows, lengths, c.embed, c.freq, self.device)
        if not self.is_streamlined:
            return windows
        ignored = getattr(self.model, "ignored_options", ())
        return replace(
            windows.by_channel() if self.device.type == "cpu" else windows,
            marks=None if "freq" in ignored else windows.marks,
            label_len=None if "label_len" in ignored else windows.label_len,
        )

    @cached_property
    def validation(self) -> Windows:
        return self.windows("val")

    def forecast(self, batch: Batch, model: nn.Module | None = None) -> tuple[Tensor, Tensor]:
        """The forecast and its target, each `[B, H, forecast channels]`. `model` stands in."""
        clock = {"clock": batch.clock} if self._takes_clock else {}
        with checkout_errors(self.config):
            output = (self.model if model is None else model)(*batch[:4], **clock)
        if not isinstance(output, Tensor) or output.ndim != 3:
            found = list(output.shape) if isinstance(output, Tensor) else type(output).__name__
            raise InputError(f"{self.config.model} returned {found}; expected a tensor [B, H, C].")
        forecast, target = output.float(), batch.target[..., self.targets]
        if forecast.shape != target.shape:  # a slice's gradient is a copy, so only where needed
            forecast = forecast[:, -self.config.pred_len :, self.targets]
        if forecast.shape != target.shape:  # a loss would broadcast them
            raise InputError(
                f"{self.config.model} forecast the shape {list(forecast.shape)}; "
                f"expected [B, H, C] = {list(target.shape)}."
            )
        return batch.by_row(forecast), target

    def batches(self, windows: Windows, starts: Tensor, title: str) -> Iterator[Batch]:
        """For evaluation."""
        batches = starts.to(self.device).split(self.evaluation_size) if len(starts) else ()
        self.model.eval()
        with self.graphs_held():
            yield from map(windows.batch, self.progress(batches, title))

    @contextmanager
    def graphs_held(self) -> Iterator[None]:
        with ExitStack() as held:
            for module in self.model.modules():
                if isinstance(module, ChannelGraph):
                    held.enter_context(module.graph_held())
            yield

    def unused(self, names: Iterable[str]) -> list[str]:
        """Those of the options `names` that have no effect on this experiment."""
        names = list(names)
        if any(v is self._configs for m in self.model.modules() for v in vars(m).values()):
            self._window_elements()  # a model that keeps `configs` may read more of it then
        idle = {*self._configs.unread(names), *getattr(self.model, "ignored_options", ())}
        if self.config.precision != "auto" or not has_bfloat16(self.device):
            idle.add("use_amp")
        if self.device.type != "cuda" or team.size() > 1:
            idle.add("gpu")
        if self.device.type != self.config.gpu_type:
            idle.add("gpu_type")
        if not self.parameters:
            idle |= {name for name in names if OPTIONS[name].spec.group == TRAINING.title}
        if not self.config.model_dir:
            idle.add("model_dir")
        return [name for name in names if name in idle]

    @cached_property
    def evaluation_size(self) -> int:
        """Windows per batch, from the largest tensor that one window needs."""
        if not self.is_streamlined:  # it may mix the windows of a batch, as TimesNet does
            return self.config.batch_size
        budget = CPU_ELEMENTS if self.device.type == "cpu" else GPU_ELEMENTS
        # A batch that is small beside the weights would spend its time on loading them.
        return max(1, max(budget, min(4 * self.size, 4 * budget)) // self._window_elements())

    def same_random_numbers_after(self) -> AbstractContextManager[None]:
        return torch.random.fork_rng([self.device] if self.device.type == "cuda" else [])

    @torch.no_grad()
    def _window_elements(self) -> int:
        """Forecast two windows, and give the most elements that a layer put out for each."""
        batch = self.validation.batch(torch.zeros(2, dtype=torch.long, device=self.device))
        sizes = [batch.x_enc.numel() + batch.target.numel()]

        def note(module: nn.Module, inputs: object, output: object) -> None:
            sizes.append(output.numel() if isinstance(output, Tensor) else 0)

        with self.same_random_numbers_after(), register_module_forward_hook(note):
            self.model.eval()
            self.forecast(batch)
        return max(sizes) // 2
