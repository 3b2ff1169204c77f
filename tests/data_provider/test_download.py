"""Downloads, from a loopback server that answers as the Hugging Face hub does."""

import hashlib
import os
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from data_provider.registry import BENCHMARKS, REPOSITORY, REVISION


@pytest.fixture
def hub(tmp_path):
    """The files to serve, by path, and the environment that leads to them."""
    files = {}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            body = files.get(self.path.removeprefix(f"/datasets/{REPOSITORY}/resolve/{REVISION}/"))
            self.send_response(404 if body is None else 200)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", f'"{hashlib.sha1(body or b"").hexdigest()}"')
            self.send_header("Content-Length", str(len(body or b"")))
            self.end_headers()
            return body or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield (
            files,
            {
                "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
                "HF_HOME": tmp_path / "hub",
                **{name: None for name in os.environ if name.startswith("HF_HUB_")},
                "HF_HUB_DISABLE_TELEMETRY": "1",
                "HF_HUB_DISABLE_PROGRESS_BARS": "1",
                "NO_PROXY": "127.0.0.1",
                "GRAPHMIXER_DATA": None,
            },
        )
        server.shutdown()


def files_here():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def test_download_puts_the_verified_file_below_dataset(hub, process, real_data):
    served, environment = hub
    served["ETT-small/ETTh1.csv"] = content = (real_data / "ETT-small/ETTh1.csv").read_bytes()
    assert "verified" in process("download", "etth1", **environment).out
    assert files_here() == ["dataset/ETT-small/ETTh1.csv"]
    assert Path("dataset/ETT-small/ETTh1.csv").read_bytes() == content
    served.clear()
    assert process("download", "ETTh1", **environment).status == 0


@pytest.mark.slow
def test_a_tslib_line_downloads_its_missing_file(hub, process, real_data):
    served, environment = hub
    served["weather/weather.csv"] = (real_data / "weather/weather.csv").read_bytes()
    line = "--data custom --root_path ./dataset/weather/ --data_path weather.csv --model Naive"
    assert process(*line.split(), "--no_save_pred", **environment).record["windows"] == 10444
    assert Path("dataset/weather/weather.csv").is_file()


@pytest.mark.parametrize(
    ("content", "message"), [(b"date,OT\n", "is damaged"), (None, "could not download ILI")]
)
@pytest.mark.slow
def test_a_bad_download_gets_one_message_and_leaves_no_file(hub, process, content, message):
    served, environment = hub
    served["illness/national_illness.csv"] = content
    assert message in process("--data", "ILI", **environment).error
    assert files_here() == []


@pytest.fixture
def stored(csv, monkeypatch):
    """A small file that passes for Exchange, below GRAPHMIXER_DATA."""
    digest = hashlib.sha256(csv.read_bytes()).hexdigest()
    monkeypatch.setitem(BENCHMARKS, "Exchange", replace(BENCHMARKS["Exchange"], sha256=digest))
    monkeypatch.setenv("GRAPHMIXER_DATA", "store")
    Path("store/exchange_rate").mkdir(parents=True)
    return csv.rename("store/exchange_rate/exchange_rate.csv")


EXCHANGE = ("--data", "exchange", "--model", "Naive", "--pred_len", 12)


@pytest.mark.parametrize(
    "root", [(), ("--root_path", "store"), ("--root_path", "store/exchange_rate")]
)
def test_a_benchmark_is_found_where_it_is_kept(cli, stored, root):
    assert cli(*EXCHANGE, *root).record["data"]["checksum"] == BENCHMARKS["Exchange"].sha256


def test_an_altered_benchmark_is_refused_unless_its_folder_is_named(cli, stored):
    stored.write_text("".join(stored.read_text().splitlines(keepends=True)[:-5]))
    assert "damaged or edited" in cli(*EXCHANGE).error
    assert "not the published Exchange" in cli(*EXCHANGE, "--root_path", stored.parent).out
    assert "in the way" in cli("download", "Exchange", "--root_path", stored.parent).error


def test_a_mistyped_path_to_ones_own_file_downloads_nothing(cli):
    assert "does not exist" in cli("--root_path", "mine", "--data_path", "weather.csv").error
    assert list(Path().iterdir()) == []
