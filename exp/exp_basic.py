"""What any experiment has: a config, data, a device and a model that it knows how to call."""

import inspect
from collections.abc import Iterable

from torch import Tensor

from data_provider.dataset import Dataset
from data_provider.errors import InputError
from data_provider.splits import Part
from data_provider.windows import Batch, Windows
from exp.config.model_view import ModelConfigs
from exp.config.options import OPTIONS, TRAINING, Config
from exp.device import choose_device, has_bfloat16, make_repeatable
from models import model_class


class Exp_Basic:
    def __init__(self, config: Config, data: Dataset) -> None:
        self.config, self.data = config, data
        self.device = choose_device(config)
        self.amp = config.use_amp and has_bfloat16(self.device)
        # The channels that are forecast. Under MS the target is the last.
        self.targets = slice(-1, None) if config.features == "MS" else slice(None)

        make_repeatable(config.seed, self.device)
        self._configs = ModelConfigs(config, device=self.device)
        try:
            self.model = model_class(config.model)(self._configs).to(self.device)
        except ValueError as error:  # a model's way to refuse its options
            raise InputError(f"{config.model}: {error}") from error
        self.parameters = [p for p in self.model.parameters() if p.requires_grad]
        self.size = sum(parameter.numel() for parameter in self.parameters)
        self._takes_clock = "clock" in inspect.signature(self.model.forward).parameters

    def windows(self, part: Part) -> Windows:
        c = self.config
        lengths = (c.seq_len, c.label_len or 0, c.pred_len)
        return self.data.windows(part, lengths, c.embed, c.freq, self.device)

    def forecast(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The forecast and its target, each `[B, H, forecast channels]`."""
        clock = {"clock": batch.clock} if self._takes_clock else {}
        output = self.model(batch.x_enc, batch.x_mark_enc, batch.x_dec, batch.x_mark_dec, **clock)
        forecast = output[:, -self.config.pred_len :, self.targets].float()
        target = batch.target[:, :, self.targets]
        if forecast.shape != target.shape:  # a loss would broadcast them
            raise InputError(
                f"{self.config.model} forecast the shape {list(forecast.shape)}; "
                f"expected [B, H, C] = {list(target.shape)}."
            )
        return forecast, target

    def unused(self, names: Iterable[str]) -> list[str]:
        """Those of the options `names` that have no effect on this experiment."""
        names = list(names)
        idle = {*self._configs.unread(names), *getattr(self.model, "ignored_options", ())}
        if not self.amp:
            idle.add("use_amp")
        if self.device.type != "cuda":
            idle.add("gpu")
        if self.device.type != self.config.gpu_type:
            idle.add("gpu_type")
        if not self.parameters:
            idle |= {name for name in names if OPTIONS[name].spec.group == TRAINING.title}
        return [name for name in names if name in idle]
