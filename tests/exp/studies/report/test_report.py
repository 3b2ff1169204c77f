import json
import re
import shutil
import subprocess
from functools import partial
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

NASTY = ["<script>alert(1)</script>", "$x^2$ \\input{a} & 50%", "=1+1", "_温度 [°C] | --"]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.feed(Path(path).read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text.strip())


def written(suffix):
    return Path(f"results/report/report.{suffix}").read_text(encoding="utf-8")


def edit(folder, change):
    record = json.loads((folder / "metrics.json").read_text())
    change(record)
    (folder / "metrics.json").write_text(json.dumps(record))


def test_the_figures_are_those_of_the_runs(train, cli, table):
    runs = [train("--model", "DLinear", "--seed", seed).record for seed in (1, 2, 3)]
    best = train("--model", "Ridge").record
    out = cli("report").out
    line, mse = table().iloc[0], [run["mse"] for run in runs]
    assert [line.mse, line.mse_std] == pytest.approx([np.mean(mse), np.std(mse, ddof=1)])
    assert line.mae == pytest.approx(np.mean([run["mae"] for run in runs]))
    assert line.mse_behind_low < line.mse_behind < line.mse_behind_high
    assert line.mse_behind == pytest.approx(line.mse - best["mse"])
    assert line.skill_naive == pytest.approx(1 - line.mse / best["naive_mse"])
    assert line.skill_seasonal == pytest.approx(1 - line.mse / best["seasonal_mse"])
    assert list(table().parameters) == [600, 300]
    assert f"*{best['mse']:.4f}" in out and f"**{best['mse']:.3f}**" in written("md")
    assert rf"\textbf{{{best['mse']:.3f}}}" in written("tex")


def test_the_lowest_error_is_no_winner_unless_it_beats_every_other(train, cli, table):
    train("--model", "Naive")
    for rate in (0.001, 0.00101):
        train("--model", "DLinear", "--learning_rate", rate, "--itr", 3)
    cli("report")
    assert list(table().mse_mark.fillna("")) == ["tie", "tie", ""]
    assert "**" not in written("md") and "textbf" not in written("tex")


def test_other_data_splits_lookbacks_options_and_code_are_never_pooled(
    train, cli, table, frame, tmp_path
):
    naive = ("--model", "Naive")
    train(*naive)
    for flags in (("--seq_len", 30), ("--features", "S"), ("--inverse",), ("--target", "flow")):
        train(*naive, *flags, "--seed", 1)
    (tmp_path / "other").mkdir()
    frame[:500].to_csv(tmp_path / "other/plant.csv", index=False)
    train(*naive, "--data_path", tmp_path / "other/plant.csv", "--seed", 2)
    edit(train(*naive, "--seed", 3).folder, lambda r: r["data"].update(borders=[400, 480, 600]))
    cli("report")
    assert list(table().seeds) == [1] * 7 and table().mse_behind.isna().all()
    assert len(set(re.findall("^## (plant.*)", written("md"), re.MULTILINE))) == 7

    shutil.rmtree("results")
    train = partial(train, "--neighbors", 2)
    train("--des", "first", "--mixer", "bilinear")
    train("--des", "second", "--mixer", "bilinear", "--seed", 1)
    train("--mixer", "none", "--seed", 2)
    edit(train("--mixer", "none", "--seed", 3).folder, lambda r: r["trained_on"].update(code="old"))
    cli("report")
    seeds = dict(zip(table().model, table().seeds, strict=True))
    assert seeds.pop("GraphPatchTST mixer=bilinear") == 2
    assert len(seeds) == 2 and seeds["GraphPatchTST mixer=none code=old"] == 1


@pytest.mark.slow
def test_a_mean_over_horizons_needs_all_of_them(train, cli):
    errors = [train("--model", "Naive", "--pred_len", h).record["mse"] for h in (6, 12)]
    train("--model", "Ridge")
    cli("report")
    mean = next(line for line in written("md").splitlines() if "| mean" in line)
    cells = [cell.strip() for cell in mean.split("|")[3:-1]]
    assert cells[0] == f"{np.mean(errors):.3f}" and cells[2:] == ["-", "-"]


@pytest.mark.slow
def test_options_that_differ_between_horizons_are_named_in_the_paper_too(train, cli):
    train("--pred_len", 6)
    train("--mixer", "none")
    assert "GraphPatchTST (mixer)" in cli("report").out
    assert re.search(r"^Options that differ.*GraphPatchTST \(mixer\)", written("tex"), re.MULTILINE)


def test_seeds_with_two_labels_are_one_row(train, cli, table):
    for seed, label in enumerate(("old", "new")):
        train("--model", "Ridge", "--label", label, "--seed", seed)
    cli("report")
    assert table()[["model", "seeds"]].values.tolist() == [["new", 2]]


def test_names_stay_text_in_every_format(train, cli, table, frame, tmp_path):
    file = tmp_path / "=a_b & <i>.csv"
    frame.assign(more=frame.heat**2).set_axis(["when", *NASTY], axis=1).to_csv(file, index=False)
    for seed, label in enumerate(NASTY):
        train("--data_path", file, f"--label={label}", "--d_ff", seed + 1)
    assert cli("report").status == 0

    page = Page("results/report/report.html")
    assert not {"script", "i", "link"} & set(page.tags)
    assert all(page.texts.count(name) >= 3 for name in NASTY)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert links and all(link.startswith(("#", "data:")) for link in links)
    assert set(table().data) == {f"'{file.name}"} and "'=1+1" in set(table().model)
    assert "<script" not in written("md") and r"\[°C\] \| --" in written("md")
    assert r"\$x\textasciicircum{}2\$ \textbackslash{}input\{a\} \& 50\%" in written("tex")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_with_booktabs_alone(train, cli):
    labels = {
        "Naive": "[a] *b_ 温 -- °C",
        "Ridge": NASTY[1],
        "GraphPatchTST": "GraphPatchTST mixer=none",
    }
    for model, label in labels.items():
        train("--model", model, "--label", label, "--itr", 2)
    cli("report")
    body = r"\usepackage{booktabs}\begin{document}\input{results/report/report}\end{document}"
    Path("paper.tex").write_text(r"\documentclass{article}" + body)
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "paper.tex"], capture_output=True, input=b""
    )
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout.decode()


@pytest.mark.slow
def test_many_tasks_are_drawn_in_parallel_and_stay_in_order(train, cli, monkeypatch):
    for horizon in (1, 6):
        train("--model", "Naive", "--pred_len", horizon)
    cli("report", "--output", "alone")
    monkeypatch.setattr("exp.studies.report.page.TASKS_PER_PROCESS", 1)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    cli("report")
    assert written("html") == Path("alone/report.html").read_text(encoding="utf-8")


def test_a_single_run_gets_its_plots(train):
    run = train("--plots")
    texts = Page(run.folder / "report.html").texts
    titles = {"MSE by step", "MSE by channel", "Training loss"}
    assert titles | {"flow", "heat", "load", "flow, test window 28"} <= set(texts)
    assert not (train("--seed", 1).folder / "report.html").exists()


def test_the_plotted_forecasts_are_the_test_forecasts_in_the_files_units(train, frame):
    folder = train("--inverse", "--features", "MS", "--batch_size", 7).folder
    kept, forecasts = np.load(folder / "errors.npz"), np.load(folder / "pred.npy")
    assert kept["example_pred"] == pytest.approx(forecasts[kept["example_windows"]], rel=1e-5)
    first = 480 - 24 + kept["example_windows"][0]
    assert kept["example_true"][0, :, 0] == pytest.approx(frame.load[first : first + 36], rel=1e-5)


@pytest.mark.parametrize("channels", [1, 862])
@pytest.mark.slow
def test_pictures_name_no_more_channels_than_can_be_read(train, channels):
    values = np.random.default_rng(0).standard_normal((60, channels))
    values[1:, 1:40] += 5 * values[:-1, :1]
    pd.DataFrame(values).add_prefix("sensor").to_csv("wide.csv", index=False)
    flags = ("--seq_len", 8, "--pred_len", 1, "--leads", 1, "--plots")
    run = train("--data_path", "wide.csv", *flags)
    figures = re.findall(
        "<figure>.*?</figure>", (run.folder / "report.html").read_text(), re.DOTALL
    )
    counts = [figure.count(">sensor") for figure in figures]
    assert counts == ([2, 1, 0] if channels == 1 else [6, 24, 0, 32])


def test_a_result_with_only_the_keys_of_the_first_release_is_reported(cli, root, table):
    assert cli("report", root / "tests/exp/stored/result1").status == 0
    assert table().mse.notna().all() and table().peak_memory_mb.isna().all()
    assert "MSE by step" in Page("results/report/report.html").texts


def test_runs_that_cannot_be_used_are_named_and_left_out(train, cli, table):
    folders = [train("--model", "Naive", "--seed", seed).folder for seed in range(4)]
    (folders[0] / "metrics.json").write_text("{")
    (folders[1] / "errors.npz").unlink()
    edit(folders[2], lambda record: record.update(format_version=99))
    train("--skip_test")
    shutil.copytree(folders[3], "results/a copy")
    out = " ".join(cli("report").out.split())
    assert (
        out.count("is damaged") == 2 and "newer graphmixer" in out and "1 run(s) made with" in out
    )
    assert list(table().seeds) == [1]


def test_nothing_to_report_is_an_error(cli):
    assert "results does not exist" in cli("report").error
    assert "no finished run in ." in cli("report", ".").error


def test_runs_are_named_by_what_was_given_and_not_by_what_follows_from_it(cli, train, table):
    runs = [train("--patience", "auto", "--train_epochs", epochs) for epochs in (1, 8)]
    assert runs[0].record["config"]["patience"] != runs[1].record["config"]["patience"]
    assert cli("report").status == 0
    assert sorted(table().model) == [f"GraphPatchTST train_epochs={n}" for n in (1, 8)]
