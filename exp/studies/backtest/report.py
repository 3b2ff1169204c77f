"""A backtest's tables, plots and files."""

import numpy as np
import pandas as pd
from markupsafe import Markup

from data_provider.log import log
from data_provider.spreadsheet import write_csv
from exp.evaluation import plots
from exp.evaluation.backtest import Backtest
from exp.evaluation.metrics import METRICS
from exp.evaluation.significance import Score, against_the_best
from exp.forecast.drawing import report_look, styles
from exp.storage.destination import Destination
from exp.storage.records import PLOTS, figure
from exp.studies.backtest.rolling import Rolling
from exp.studies.report.latex import latex
from exp.studies.report.page import Picture, page
from exp.studies.report.plain_text import markdown, terminal
from exp.studies.report.tables import MISSING, Entry, Table, behind, score_entry

FORECASTS = "forecasts.csv"
BREAKDOWNS = ("by_series", "by_step", "by_window", "by_hour")
FILES = (FORECASTS, *(f"{name}.csv" for name in BREAKDOWNS))  # besides those of any report
RANKED, SHARES, WORST = ("sql", "mase"), ("wape", "coverage"), 10


def write_backtest(backtest: Backtest, rolling: Rolling, output: Destination) -> None:
    standings = {metric: _standings(backtest, metric) for metric in RANKED}
    main, others = _overall(backtest, rolling, standings), _worst_series(backtest)
    log.info(f"\n{terminal([main], _notes(backtest, rolling, '*', '~'))}\n")
    remarks, looks = _notes(backtest, rolling, "Bold", "†"), styles(list(backtest.models))
    with report_look():
        drawn = {
            "Forecasts, with the best model's 80% interval": plots.forecasts(backtest, looks),
            "Scaled quantile loss and coverage": plots.scores(backtest, looks),
        }
        pictures = [Picture(caption, Markup(canvas.svg())) for caption, canvas in drawn.items()]
    texts = {
        "report.md": markdown([main, *others], remarks),
        "report.tex": latex([main], others, _notes(backtest, rolling, "Bold", "Dagger")),
        PLOTS: page([main, *others], remarks, pictures),
    }
    with output.staged() as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8")
        write_csv(_with_standing(backtest.scores, standings["sql"]), scratch / "report.csv")
        for name in BREAKDOWNS:
            table = getattr(backtest, name)
            empty = pd.DataFrame(columns=["model", name.removeprefix("by_"), *METRICS])
            write_csv(empty if table is None else table, scratch / f"{name}.csv")
        with (scratch / FORECASTS).open("wb") as file:  # a model at a time, to spare memory
            for model, seeds in backtest.models.items():
                for seed in seeds:
                    write_csv(backtest.forecasts_of(model, seed), file, header=not file.tell())
    log.info(f"Report: {output.folder / PLOTS}, with {FORECASTS} and the tables beside it")


def _standings(backtest: Backtest, metric: str) -> dict[str, Score]:
    by_window = {
        model: np.array([seed[metric].dropna() for seed in seeds])
        for model, seeds in backtest.seed_scores("window").items()
    }
    errors = {model: each for model, each in by_window.items() if each.size}
    scores = {model: Score.of(each.mean(axis=1).tolist()) for model, each in errors.items()}
    cases, H = backtest.cases, backtest.cases.actual.shape[1]
    apart = pd.Series(cases.rows).groupby(cases.series).diff().median()
    return (
        against_the_best(scores, errors, int(np.ceil(H / apart)) if apart < H else 0)
        if scores
        else {}
    )


def _overall(backtest: Backtest, rolling: Rolling, standings: dict[str, dict[str, Score]]) -> Table:
    rows = []
    for model, scores in backtest.scores.iterrows():
        ranked = [standings[metric].get(str(model)) for metric in RANKED]
        rest = [_entry(metric, scores[metric]) for metric in METRICS if metric not in RANKED]
        names = Entry(str(model)), Entry(str(len(backtest.models[str(model)])))
        lag = Entry(behind(ranked[0]) if ranked[0] else "")
        rows.append([*names, *(score_entry(score, 3) for score in ranked), *rest, lag])
    title = f"{backtest.panel.name}, {len(rolling.rows)} window(s) of {rolling.horizon} steps"
    return Table(title, ["model", "seeds", *METRICS.values(), "SQL behind the best [95%]"], [rows])


def _worst_series(backtest: Backtest) -> list[Table]:
    best, table = backtest.best, backtest.by_series
    if len(own := table[table["model"] == best]) < 2:
        return []
    rows = [
        [
            Entry(" ".join(map(str, row.iloc[1 : -len(METRICS) - 1]))),
            Entry(row["target"]),
            *(_entry(metric, row[metric]) for metric in METRICS),
        ]
        for _, row in own.nlargest(WORST, "mase").iterrows()
    ]
    return [Table(f"Where {best} does worst", ["series", "target", *METRICS.values()], [rows])]


def _entry(metric: str, value: float) -> Entry:
    if np.isnan(value):
        return Entry(MISSING)
    return Entry(f"{value:.1%}" if metric in SHARES else figure(value, 3))


def _with_standing(scores: pd.DataFrame, standing: dict[str, Score]) -> pd.DataFrame:
    names = [f"sql_{name}" for name in ("behind", "behind_low", "behind_high", "mark")]
    rows = {m: (s.behind, *(s.interval or (None, None)), s.mark) for m, s in standing.items()}
    return scores.join(pd.DataFrame(rows.values(), list(rows), names)).reset_index()


def _notes(backtest: Backtest, rolling: Rolling, winner: str, tie: str) -> list[str]:
    fits = "once, before the first window"
    if len(rolling.folds()) > 1:
        fits = f"anew every {rolling.refit_every} window(s)"
    method = (
        f"Each model was fitted {fits}. SQL, the scaled quantile loss, and MASE are relative to "
        f"each series' mean change over {rolling.season} step(s). MASE, WAPE and MAE judge the "
        "median; RMSE and bias judge the mean."
    )
    legend = f"{winner}: better than each other model, by a 95% interval over the windows. "
    legend += f"{tie}: cannot be told from the best."
    legend += " That takes two --windows or more." * (len(rolling.rows) < 2)
    remarks = (f"Note: {note.rstrip('.')}." for note in backtest.notes)
    return [method, *[legend] * (len(backtest.models) > 1), *remarks]
