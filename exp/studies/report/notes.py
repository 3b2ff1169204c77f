"""What a reader has to know to read a comparison rightly."""

from collections import defaultdict

from data_provider.errors import listing
from exp.config.season import lacks_its_season
from exp.evaluation.verdict import is_worse, repeating
from exp.storage.records import figure
from exp.studies.report.comparison import Comparison
from exp.studies.report.labels import differences
from exp.studies.report.quoted import quotes

FROM_THE_DATA = {"enc_in", "dec_in", "c_out", "label_len", "cycle", "neighbors", "candidates"}


def notes(comparison: Comparison, winner: str, tie: str) -> list[str]:
    """`winner` and `tie` are a format's words for its two marks."""
    legend = _legend(comparison, winner, tie)
    method = [*_method(comparison), *_sources(comparison)]
    return [*legend, *method, *_caveats(comparison), *comparison.notes]


def _legend(comparison: Comparison, winner: str, tie: str) -> list[str]:
    scores = (s[row.label] for _, cell, row in comparison.rows() for s in cell.scores.values())
    if not any(score.mark for score in scores):
        return []
    return [
        f"{winner}: better than each other model, by a 95% interval of the difference that allows "
        "for overlapping windows and, where there are several, for seeds. "
        f"{tie}: cannot be told from the best."
    ]


def _method(comparison: Comparison) -> list[str]:
    if not comparison.is_tested:
        return ["These are validation errors, in scaled units. No test error is shown."]
    which = "the" if any(block.setup.sample for block in comparison.blocks) else "all"
    return [
        f"Errors are over {which} test windows, as the mean and standard deviation over seeds. "
        "Skill is the share of the MSE of repeating the last value, or the last season, that is "
        "removed."
    ]


def _sources(comparison: Comparison) -> list[str]:
    models = defaultdict(list)
    for quote in quotes(comparison):
        models[quote.source].append(quote.model)
    sources = "; ".join(f"{', '.join(names)} from {source}" for source, names in models.items())
    lead = "Quoted figures were not measured here, and are often tuned for each horizon"
    return [f"{lead}: {sources}."] if sources else []


def _caveats(comparison: Comparison) -> list[str]:
    single, diverged, short, machines = set(), set(), set(), set()
    variants, blind = defaultdict(list), set()
    for block, cell, row in comparison.rows():
        score = cell.scores[comparison.metrics[0]][row.label]
        if score.behind is not None and score.interval is None:
            short.add(f"{block.title}, horizon {cell.horizon}")
        for run in row.runs:
            trained_on = run.record["trained_on"]
            machines.add(f"{trained_on['device']} with {trained_on['threads']} thread(s)")
            variants[row.label].append(run.variant)
            if lacks_its_season(config := run.record["config"]):
                blind.add(f"{row.label} on {block.name} (use --seq_len {config['cycle']})")
            if run.record["diverged"]:
                diverged.add(row.label)
            if len(row.runs) == 1 < len(cell.rows) and run.record["curves"]["val_mse"]:
                single.add(row.label)
    changed = {label for label, each in variants.items() if len({v["code"] for v in each}) > 1}
    varying = {
        f"{label} ({', '.join(sorted(names))})"
        for label, each in variants.items()
        if (names := differences(each) - FROM_THE_DATA - {"code"})
    }
    caveats = {
        "One seed only, so the luck of training is not measured (use --itr 3): {}.": single,
        "Too few test windows for an interval, since they span under two horizons: {}.": short,
        "Diverged in some run, which kept its best earlier epoch: {}.": diverged,
        "Repeats the last value where its season is longer than the lookback: {}.": blind,
        "Every model loses to a simple baseline: {}.": _beaten(comparison),
        "Options that differ between horizons or data sets: {}.": varying,
        "Run with more than one version of the code: {}.": changed,
        "Seconds and memory are from: {}.": machines,
    }
    return [text.format(listing(sorted(names))) for text, names in caveats.items() if names]


def _beaten(comparison: Comparison) -> set[str]:
    beaten = set()
    for block, cell, row in comparison.rows():
        if "mse" in cell.metrics and (record := row.runs[0].record)["baseline_season"]:
            least = min(score.mean for score in cell.scores["mse"].values())
            if is_worse(least, record["baseline_mse"]):
                rule = (
                    f"{repeating(record['baseline_season'])} has {figure(record['baseline_mse'])}"
                )
                beaten.add(f"{block.name} at horizon {cell.horizon} (MSE {figure(least)}; {rule})")
    return beaten
