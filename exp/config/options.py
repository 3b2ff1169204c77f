"""Every option of the runner, declared once. The parser, the YAML reader and docs/options.md come
from here, and from the `Options` of each model.

The defaults are TSlib's. A checkpoint that lacks an option gets its default, so a new option's
default has to mean what happened before it existed; presets are the place for better values.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self, TypeVar, get_args
from zoneinfo import ZoneInfo

from data_provider.names import Edge
from data_provider.offsets import frequency_letter, is_period
from data_provider.reader.file_format import LONG as LONG_LAYOUT
from data_provider.reader.file_format import WIDE
from data_provider.registry import BENCHMARKS, CUSTOM, DEMO
from exp.config.declaration import (
    AUTO,
    COUNT,
    COUNT_OR_ZERO,
    POSITIVE,
    RATE,
    SHARE,
    Group,
    Limit,
    Option,
    Spec,
    accepted_by,
)
from exp.config.model_options import declared_options
from exp.config.tslib_flags import MODEL_FLAGS, TSLIB_FLAGS
from models import BLEND, LIBRARIES, Library, model_names

RUN, DATA, MODEL, TRAINING = map(Group, ("Run", "Data", "Model", "Training"))
FILE, FORECAST = Group("Your file"), Group("Forecast")  # no model sees these
OUTPUT, DEVICE = Group("Output", hashed=False), Group("Device", hashed=False)

T = TypeVar("T")
LONG_TERM_TASK, FORECAST_TASK = "long_term_forecast", "forecast"
ZERO_SHOT_TASK = "zero_shot_forecast"  # TSlib's name for its protocol with a pretrained model
PUBLISHED, LONG = "published", "long"
FROM_DATA, FLAT = "data", "flat"
QUANTILE = "Quantile"

SEED = Limit("from 0 to 4,000,000,000", lambda value: 0 <= value <= 4 * 10**9)
THREADS = Limit("from 1 to 1,024", lambda value: 1 <= value <= 1024)
SEASON = Limit("from 2 to 1,000,000", lambda value: 2 <= value <= 10**6)
RECENCY = Limit("from 0 to 20", lambda value: 0 <= value <= 20)
PERCENT = Limit("a percentage from 10 to 99, such as 90", lambda value: 10 <= value <= 99)
PROBABILITY = Limit("from 0.005 to 0.995, such as 0.9", lambda value: 0.005 <= value <= 0.995)
FREQUENCY = Limit("s, t, h, d, b, w, m, a, or a spelling such as 15min or 3h", frequency_letter)
PERIOD = Limit("a length of time such as 15min, 1h, 1D, 1W, 1MS, 1QS or 1YS", is_period)
ZONE = Limit("a zone such as Europe/Berlin, America/New_York or UTC", accepted_by(ZoneInfo))
ENCODING = Limit("an encoding such as utf-8, cp1251, gbk or shift_jis", accepted_by("a".encode))


@dataclass(frozen=True)
class RunOptions:
    task_name: str = RUN(
        LONG_TERM_TASK,
        "TSlib's protocol, or a forecast of your own data. --data_path without --data implies "
        "forecast. zero_shot_forecast is that protocol with Chronos.",
        choices=[LONG_TERM_TASK, FORECAST_TASK, ZERO_SHOT_TASK],
    )
    is_training: int = RUN(
        1, "1 trains, then tests. 0 tests a saved checkpoint.", choices=[0, 1], hashed=False
    )
    model: str = RUN("GraphPatchTST", f"A file in models/: {', '.join(model_names())}.")
    model_dir: str | None = RUN(
        None, "A TSlib checkout. A model that it has is taken from there.", hashed=False
    )
    label: str | None = RUN(None, "The run's name in a report. Unset: the model's.", hashed=False)
    model_id: str | None = RUN(None, "A label at the start of the run's name.")
    des: str | None = RUN(None, "A label at the end of the run's name.")
    config: str | None = RUN(None, "A YAML file of options. Flags override it.", hashed=False)
    preset: str | None = RUN(
        None,
        "The data set whose preset to use. Unset: as --data. none is the model's general preset. "
        "published gives a baseline its published settings for --data; long adds a long lookback.",
        choices=["none", PUBLISHED, LONG, *BENCHMARKS, DEMO],
        hashed=False,
    )
    seed: int = RUN(2021, "Seeds the weights, the order of the windows and all noise.", SEED)
    itr: int = RUN(1, "Number of runs, with consecutive seeds.", COUNT, hashed=False)
    checkpoint: str | None = RUN(
        None,
        "With --is_training 0: a checkpoint, or its folder, to test with the options stored in it.",
        hashed=False,
    )


@dataclass(frozen=True)
class DataOptions:
    data: str = DATA(
        DEMO,
        "A benchmark, your own file, or generated data. --data_path alone implies custom.",
        choices=[*BENCHMARKS, CUSTOM, DEMO],
    )
    root_path: str | None = DATA(
        None,
        "The file's folder. Unset: $GRAPHMIXER_DATA or dataset/ for a benchmark, else this folder.",
        hashed=False,
    )
    data_path: str | None = DATA(None, "The file. Unset: the benchmark's.", hashed=False)
    features: str = DATA(
        "M",
        "M: all to all. S: target to target. MS: all to target, which --target implies on your "
        "own file unless --task_name is given.",
        choices=["M", "S", "MS"],
    )
    target: tuple[str, ...] | None = DATA(
        None, "The columns to forecast under S and MS. Unset: OT, or else the last.", many=True
    )
    seq_len: int = DATA(96, "Lookback, in rows.", COUNT, auto=True)
    label_len: int | None = DATA(
        None, "Known rows in a decoder's input. Unset: 48, or seq_len if less.", COUNT_OR_ZERO
    )
    pred_len: int = DATA(96, "Horizon, in rows.", COUNT)
    embed: str = DATA(
        "timeF",
        "Time marks: timeF as fractions, the others as table indices.",
        choices=["timeF", "fixed", "learned"],
    )
    freq: str = DATA("h", "The finest calendar field among the time marks.", FREQUENCY)


@dataclass(frozen=True)
class FileFlags:
    columns: tuple[str, ...] | None = FILE(
        None, "The channels to use. Unset: every column of measurements.", many=True
    )
    na_values: tuple[str, ...] | None = FILE(
        None,
        "Numbers or words that mark a missing value. With none among them, no other number does.",
        many=True,
    )
    time_column: tuple[str, ...] | None = FILE(
        None,
        "The column of dates, then any for the time of day. none goes by row number. "
        "header is for a series on each line.",
        many=True,
    )
    date_format: str | None = FILE(
        None, "The time column's strftime format, where the file does not settle it."
    )
    timezone: str | None = FILE(
        None, "The zone whose clock the series follows, for forecasts across a clock change.", ZONE
    )
    absent: str | None = FILE(
        None, "What a time step without a row stands for.", choices=["zero", "missing"]
    )
    repeats: str | None = FILE(
        None, "How several rows of one time step are merged.", choices=["sum", "mean", "last"]
    )
    resample: str | None = FILE(
        None, "Merge the rows of each period of this length, as --repeats says.", PERIOD
    )
    id_column: tuple[str, ...] | None = FILE(
        None, "The columns that tell stacked series apart. none reads one series.", many=True
    )
    decimal: str | None = FILE(
        None, "The decimal mark, where the file does not settle it.", choices=[".", ","]
    )
    encoding: str | None = FILE(
        None, "The text's encoding. Unset: UTF-8, UTF-16 or Windows-1252.", ENCODING
    )


@dataclass(frozen=True)
class ForecastOptions:
    known: tuple[str, ...] | None = FORECAST(
        None, "Columns that are known ahead, such as a price: numbers or text.", many=True
    )
    static: tuple[str, ...] | None = FORECAST(
        None, "Columns with one value for each series, such as a region.", many=True
    )
    holidays: str | None = FORECAST(
        None, "Add a country's public holidays as a known input: US, or DE-BY for a region."
    )
    layout: str = FORECAST(
        WIDE,
        "For a table with ids. long makes each a series under one model. wide makes each a "
        "channel, with a column of its own in the forecast.",
        choices=[LONG_LAYOUT, WIDE],
    )
    level: tuple[float, ...] | None = FORECAST(
        None,
        "Intervals, in percent. Unset: a test reports the coverage of 90, and predict adds none.",
        PERCENT,
        hashed=False,
        many=True,
    )
    quantiles: tuple[float, ...] | None = FORECAST(
        None,
        "Quantiles for predict to add, such as 0.1 0.5 0.9.",
        PROBABILITY,
        hashed=False,
        many=True,
    )
    test_windows: int | None = FORECAST(
        None,
        "Test on a sample of so many windows. Unset: all. In the forecast task it is auto for "
        "Auto, Chronos and the models that fit each series.",
        COUNT,
        auto=True,
    )
    refit: bool = FORECAST(False, "After the test, fit the checkpoint's model anew on all rows.")


@dataclass(frozen=True)
class ModelOptions:
    enc_in: int | None = MODEL(None, "Input channels. Unset: what the file has.", COUNT)
    dec_in: int | None = MODEL(None, "Decoder channels. Unset: as enc_in.", COUNT)
    c_out: int | None = MODEL(None, "Output channels. Unset: as enc_in.", COUNT)
    d_model: int = MODEL(512, "Width of an embedding.", COUNT)
    n_heads: int = MODEL(8, "Attention heads, each d_model // n_heads wide.", COUNT)
    e_layers: int = MODEL(2, "Layers.", COUNT)
    d_ff: int = MODEL(2048, "Width of the feed-forward part.", COUNT)
    dropout: float = MODEL(0.1, "Dropout rate.", RATE)
    patch_len: int = MODEL(16, "Rows per patch.", COUNT, auto=True)
    use_norm: int = MODEL(
        1, "1 normalises each window by its own statistics.", choices=[0, 1], auto=True
    )
    cycle: int | None = MODEL(
        None,
        "Steps in a cycle or season; 0 for none. Unset: a day, if the train rows span seven. In "
        "the forecast task it is the calendar's shortest season.",
        COUNT_OR_ZERO,
        auto=True,
    )
    seasons: tuple[int, ...] | None = MODEL(
        None,
        "Under --loss Quantile: the steps in each season, the main one first. Unset: --cycle, the "
        "calendar's, and one that the data shows.",
        SEASON,
        many=True,
    )
    members: tuple[str, ...] | None = MODEL(
        None,
        "Auto's models, each a name with its own flags in quotes. Unset: GraphPatchTST and the "
        "installed baselines that need no download.",
        many=True,
    )
    member_flags: str | None = MODEL(
        None,
        "Flags for all of Auto's members, in quotes. Unset: any --seq_len, --cycle and --seasons.",
    )
    pretrained: str | None = MODEL(
        None, "Chronos's weights: a model on the Hugging Face hub, or a folder. Unset: Chronos-2."
    )
    revision: str | None = MODEL(
        None, "The hub model's branch, tag or commit. Unset: the one at hand, or else the newest."
    )
    model_args: str | None = MODEL(
        None, "Options of a model of your own, for its `configs`: 'depth=3 sizes=[8,4]'."
    )


@dataclass(frozen=True)
class TrainingOptions:
    train_epochs: int = TRAINING(10, "Epochs, at most.", COUNT, auto=True)
    epoch_fraction: float = TRAINING(
        1.0, "Share of the train windows drawn per epoch.", SHARE, auto=True
    )
    batch_size: int = TRAINING(32, "Windows per step, in all processes together.", COUNT, auto=True)
    learning_rate: float = TRAINING(1e-4, "Adam's learning rate; the peak, for onecycle.", POSITIVE)
    lradj: str = TRAINING(
        "type1",
        "Learning-rate schedule.",
        choices=["type1", "type2", "type3", "cosine", "onecycle", "constant"],
    )
    loss: str = TRAINING(
        "MSE",
        "Training loss. TimeFreq is half MAE, half the modulus of the error's spectrum. "
        "Quantile, the pinball loss, has GraphPatchTST forecast quantiles.",
        choices=["MSE", "MAE", "TimeFreq", QUANTILE],
    )
    patience: int = TRAINING(
        3, "Stop after this many epochs with no better validation loss.", COUNT, auto=True
    )
    time_limit: float | None = TRAINING(
        None,
        "Seconds of training, at most, a refit included. The best epoch so far is kept.",
        POSITIVE,
    )
    recency: float = TRAINING(
        0.0, "Draw a series' newest windows e to this power times as often as its oldest.", RECENCY
    )
    augment: float = TRAINING(
        0.0, "How often train windows get a spike, a shift, a trend or, if masked, a gap.", RATE
    )
    average: float = TRAINING(
        0.0, "Validate and keep the weights' moving average over this share of all steps.", RATE
    )
    precision: str = TRAINING(
        "auto",
        "Of training. auto is bf16 for a wide model, if the device has it.",
        choices=["auto", "fp32", "bf16"],
    )
    use_amp: bool = TRAINING(False, "Train any model in bfloat16, if the device has it.")


@dataclass(frozen=True)
class OutputOptions:
    checkpoints: str = OUTPUT("./checkpoints/", "The folder of checkpoints.")
    inverse: bool = OUTPUT(
        False, "Give test errors and forecasts in the file's units.", hashed=True
    )
    skip_test: bool = OUTPUT(False, "Stop after validation, to choose settings blind to the test.")
    save_pred: bool | None = OUTPUT(None, "Write pred.npy and true.npy. Unset: up to 1 GB each.")
    plots: bool | None = OUTPUT(None, "Write the run's own report.html. Unset: unless in a grid.")


@dataclass(frozen=True)
class DeviceOptions:
    use_gpu: bool = DEVICE(True, "Use a GPU where there is one.")
    gpu: int = DEVICE(0, "Which CUDA device.", COUNT_OR_ZERO)
    gpu_type: str | None = DEVICE(
        None,
        "The kind of GPU. Unset: cuda. Apple's mps can give wrong gradients.",
        choices=["cuda", "mps"],
    )
    threads: int | None = DEVICE(
        None, "CPU threads of a run. Unset: one per core, shared out among a grid's jobs.", THREADS
    )
    jobs: int | None = DEVICE(
        None,
        "Processes for Auto's members, for the series of ETS, Theta, ARIMA and Croston, and for a "
        "network's --itr seeds on a CPU. Unset: one per core, where that is faster.",
        THREADS,
    )
    scheduler: str | None = DEVICE(None, "The address of a Dask cluster, to run those there.")


@dataclass(frozen=True)
class Config(
    DeviceOptions,
    OutputOptions,
    TrainingOptions,
    ModelOptions,
    ForecastOptions,
    FileFlags,
    DataOptions,
    RunOptions,
):
    """One experiment. `None` stands for a value that is worked out from the data or the rest."""

    others: Mapping[str, Any] = field(default_factory=dict)  # the models' and TSlib's, where set
    auto: frozenset[str] = frozenset()  # the options that are still to be chosen from the data
    known_edges: tuple[Edge, ...] = ()  # the content of `graph_start`'s file

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> Self:
        auto = frozenset(n for n, value in values.items() if value == AUTO and OPTIONS[n].spec.auto)
        own = {name: values[name] for name in (values.keys() & RUNNER_OPTIONS.keys()) - auto}
        if isinstance(own.get("target"), str):
            own["target"] = (own["target"],)
        others = {name: value for name, value in values.items() if name not in RUNNER_OPTIONS}
        return cls(**own, others=others, auto=auto)

    def only(self, part: type[T]) -> T:
        """The few options that a part needs, as its own dataclass."""
        return part(**{f.name: getattr(self, f.name) for f in fields(part)})  # type: ignore[arg-type]

    @property
    def lengths(self) -> tuple[int, int]:
        return self.seq_len, self.pred_len

    @property
    def gives_quantiles(self) -> bool:
        return self.loss == QUANTILE

    @property
    def library(self) -> Library | None:
        """That a baseline runs on."""
        return None if self.model_dir else LIBRARIES.get(self.model)

    @property
    def is_blend(self) -> bool:
        return self.model == BLEND and not self.model_dir

    @property
    def is_network(self) -> bool:
        """Whether the model is a torch module through and through."""
        return not (self.library or self.is_blend)

    @property
    def has_mixer(self) -> bool:
        """Whether the model has GraphPatchTST's options for a graph, and they ask for one."""
        is_declared = {"mixer", "neighbors"} <= declared_options().get(self.model, {}).keys()
        return is_declared and self.others.get("mixer") != "none"

    @property
    def has_neighbours(self) -> bool:
        return self.has_mixer and bool(self.to_dict()["neighbors"])

    @property
    def is_zero_shot(self) -> bool:
        """Whether the model learns nothing from the train rows, and only works as it forecasts."""
        return bool(self.library and self.library.lookback)

    @property
    def is_slow(self) -> bool:
        """Whether a forecast costs so much that only a sample of windows can have one."""
        return self.is_zero_shot or self.is_blend

    @property
    def hands_out(self) -> bool:
        """Whether the model gives its work to other processes."""
        return self.is_blend or bool(self.library and self.library.by_series)

    @property
    def least_history(self) -> int:
        """Of a train window. A model of quantiles is told what a window lacks, so it needs less."""
        return min(self.seq_len, 2 * self.pred_len) if self.gives_quantiles else self.seq_len

    def each_seed(self) -> list[Self]:
        """The single runs that `--itr` stands for."""
        return [replace(self, seed=self.seed + i, itr=1) for i in range(self.itr)]

    def to_dict(self) -> dict[str, Any]:
        own = {name: AUTO if name in self.auto else getattr(self, name) for name in RUNNER_OPTIONS}
        if self.target and not self.target[1:]:  # as TSlib's models read it
            own["target"] = self.target[0]
        declared = declared_options().get(self.model, {})
        defaults = {name: o.default for name, o in declared.items() if name in MODEL_OPTIONS}
        return own | defaults | dict(self.others)


def _kind(annotation: Any) -> type:
    """Of `int | None`, and of `tuple[int, ...]`: int."""
    return _kind(get_args(annotation)[0]) if get_args(annotation) else annotation


RUNNER_OPTIONS = {
    f.name: Option(f.name, _kind(f.type), f.default, f.metadata["spec"])
    for f in fields(Config)
    if f.metadata
}
MODEL_OPTIONS = {
    name: option
    for declared in declared_options().values()
    for name, option in declared.items()
    if name not in RUNNER_OPTIONS and name not in TSLIB_FLAGS
}
OWN_OPTIONS = RUNNER_OPTIONS | MODEL_OPTIONS
FILE_OPTIONS = tuple(f.name for f in fields(FileFlags))


def _tslib_option(name: str, default: Any) -> Option:
    example = default[0] if isinstance(default, list) else "" if default is None else default
    return Option(name, type(example), default, Spec(hashed=name in MODEL_FLAGS))


OPTIONS = OWN_OPTIONS | {name: _tslib_option(name, value) for name, value in TSLIB_FLAGS.items()}


def deciding(options: Mapping[str, Any]) -> dict[str, Any]:
    """Those of `options` that decide a result and are not at their default."""
    return {
        name: value
        for name, value in options.items()
        if name not in OPTIONS or (OPTIONS[name].spec.hashed and value != OPTIONS[name].default)
    }


def default_label(config: Mapping[str, Any]) -> str:
    return config.get("label") or config["model"] + " (TSlib)" * bool(config.get("model_dir"))


def is_pretrained(config: Mapping[str, Any]) -> bool:
    """Whether a run stands on weights that were learned from other data."""
    return "Chronos" in models_in(config["model"], config.get("members"))


def models_in(model: str, members: Sequence[str] | None) -> list[str]:
    """The model's own, and those of a blend's members."""
    return [model, *(entry.split()[0] for entry in members or () if model == BLEND)]
