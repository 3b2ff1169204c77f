"""The benchmark data sets: where each is published, its checksum and its split."""

from dataclasses import dataclass
from pathlib import PurePosixPath

REPOSITORY = "thuml/Time-Series-Library"  # a Hugging Face data set repository
REVISION = "2b66e59ee19dac8f6f19fb5d4997f289fdfea357"

# The values of --data that name no benchmark.
CUSTOM = "custom"
DEMO = "demo"


@dataclass(frozen=True)
class Benchmark:
    name: str
    path: str  # in the repository, and below a folder of data sets
    sha256: str
    borders: tuple[int, int, int] | None = None  # where train, validation and test end
    lookback: int = 96
    horizons: tuple[int, ...] = (96, 192, 336, 720)

    @property
    def file_name(self) -> str:
        return PurePosixPath(self.path).name


# ETT is split into 12, 4 and 4 months of 30 days. The others are split by share of their rows.
_HOURLY = (8640, 11520, 14400)
_QUARTER_HOURLY = (34560, 46080, 57600)

BENCHMARKS = {
    benchmark.name: benchmark
    for benchmark in (
        Benchmark(
            "ETTh1",
            "ETT-small/ETTh1.csv",
            "f18de3ad269cef59bb07b5438d79bb3042d3be49bdeecf01c1cd6d29695ee066",
            _HOURLY,
        ),
        Benchmark(
            "ETTh2",
            "ETT-small/ETTh2.csv",
            "a3dc2c597b9218c7ce1cd55eb77b283fd459a1d09d753063f944967dd6b9218b",
            _HOURLY,
        ),
        Benchmark(
            "ETTm1",
            "ETT-small/ETTm1.csv",
            "6ce1759b1a18e3328421d5d75fadcb316c449fcd7cec32820c8dafda71986c9e",
            _QUARTER_HOURLY,
        ),
        Benchmark(
            "ETTm2",
            "ETT-small/ETTm2.csv",
            "db973ca252c6410a30d0469b13d696cf919648d0f3fd588c60f03fdbdbadd1fd",
            _QUARTER_HOURLY,
        ),
        Benchmark(
            "Weather",
            "weather/weather.csv",
            "34ee981d07313e51da2a50bb600072c8ae4a69cb4b0651f4cb93a069d7a2ba63",
        ),
        Benchmark(
            "Exchange",
            "exchange_rate/exchange_rate.csv",
            "48b4d9d3d508f5104162e85b9a6042e3557fde11aa9f2944eba8c0d0efc89842",
        ),
        Benchmark(
            "ILI",
            "illness/national_illness.csv",
            "93601f64d2566dc796ca4305adad8b8560c2db1a1ff04543c3bd813a7263570a",
            lookback=36,
            horizons=(24, 36, 48, 60),
        ),
        Benchmark(
            "Electricity",
            "electricity/electricity.csv",
            "7e45845d54c5219bad0ae6bc1b5316cf8ff9cead5d33fa998a5a51c2e4a497ad",
        ),
        Benchmark(
            "Traffic",
            "traffic/traffic.csv",
            "cb06463d56fa17d87f47027cd9389ceae82a69eddee51cdb61480e120dab0b16",
        ),
    )
}


def published_name(checksum: str) -> str | None:
    """The benchmark whose file has this checksum."""
    return next((name for name, known in BENCHMARKS.items() if known.sha256 == checksum), None)
