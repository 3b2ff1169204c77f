"""TSlib's interface, for a model that needs nothing but the window's values."""

from torch import Tensor, nn


class WindowForecaster(nn.Module):
    """A subclass maps `[B, C, L]` to `[B, C, H]` in `forecast`."""

    ignored_options = ("label_len", "embed", "freq")
    streamlined = True

    def forward(
        self,
        x_enc: Tensor,
        x_mark_enc: Tensor | None = None,
        x_dec: Tensor | None = None,
        x_mark_dec: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        return self.forecast(x_enc.mT).mT  # [B, H, C]

    def forecast(self, x: Tensor) -> Tensor:
        raise NotImplementedError
