import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
import torch

from data_provider.registry import BENCHMARKS
from exp.config.flags import COMMANDS, parse_flags
from exp.config.options import OPTIONS
from exp.config.presets import PRESETS
from exp.config.resolve import gather, resolve
from exp.config.yaml_file import open_yaml, read_yaml
from exp.studies.grid.axes import Grid
from models import model_names


def config_of(line):
    return resolve(gather(parse_flags(line.split())))


def test_flags_beat_the_file_which_beats_the_presets_which_beat_tslibs_defaults():
    Path("my.yaml").write_text("learning_rate: 1e-4\nd_model: 32\ntarget: NO\ninverse: true\n")
    config = config_of("--config my.yaml --d_model 16 --no_inverse")
    assert (config.d_model, config.inverse) == (16, False)
    assert (config.learning_rate, config.target) == (1e-4, ("NO",))
    assert (config.pred_len, config.lradj) == (24, "constant")
    assert config.dropout == 0.1


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("--no_use_gpu --use_gpu", True),
        ("--no_use_gpu --use_gpu True", True),
        ("--use_gpu False", False),
    ],
)
def test_a_switch_takes_a_value_as_in_older_tslib_scripts(train, line, expected):
    assert train(*line.split(), "--model", "Naive").record["config"]["use_gpu"] is expected


def test_the_data_name_picks_the_preset_and_no_other_model_gets_it():
    assert config_of("--data demo").pred_len == 24
    assert config_of("--data demo --preset none").pred_len == 96
    assert config_of("--data_path my.csv").pred_len == 96
    assert config_of("--data_path my.csv --preset DEMO").pred_len == 24
    naive = config_of("--model naive --data weather")
    assert (naive.model, naive.data, naive.d_model, naive.loss) == ("Naive", "Weather", 512, "MSE")


def test_every_preset_is_valid_and_can_be_chosen():
    files = [file for file in PRESETS.glob("*/*.yaml") if file.parent.name[0].isupper()]
    assert files
    for file in files:
        assert read_yaml(file)
        assert file.parent.name in model_names()
        assert file.stem in ("general", "quantile", *OPTIONS["preset"].spec.choices)


def test_a_long_lookback_is_for_every_model_but_not_for_every_file(cli):
    ours, theirs = (
        config_of(f"--data Weather --preset long --model {m}") for m in ("GraphPatchTST", "DLinear")
    )
    assert (ours.seq_len, ours.patch_len, theirs.seq_len, theirs.batch_size) == (720, 96, 720, 16)
    grid = Grid.of(None, {"data": ["ETTh1"], "models": ["Ridge", "Ridge --preset long"]}, {})
    assert [point.config.seq_len for point in grid.points()[:2]] == [96, 336]
    assert "--preset long is for ETTh1" in cli("--data", "ILI", "--preset", "long").error


def test_published_settings_are_valid_for_their_data_sets_and_horizons():
    files = list(PRESETS.glob("published/*.yaml"))
    assert {file.stem for file in files} == {"DLinear", "PatchTST", "iTransformer", "TSMixer"}
    for file in files:
        with open_yaml(file) as content:
            for data, settings in content.items():
                horizons = BENCHMARKS[data].horizons
                assert {int(key) for key in settings if key.isdigit()} <= set(horizons)
                for horizon in horizons:
                    config_of(
                        f"--model {file.stem} --data {data} --pred_len {horizon} --preset published"
                    )


def test_published_settings_apply_on_request_only():
    line = "--model PatchTST --data ETTh1"
    configs = [
        config_of(f"{line} {more}")
        for more in (
            "",
            *(f"--preset published {x}" for x in ("", "--pred_len 720", "--n_heads 4")),
        )
    ]
    assert [(c.e_layers, c.n_heads) for c in configs] == [(2, 8), (1, 2), (1, 16), (1, 4)]
    ours = config_of("--data ETTh1 --preset published")
    assert replace(ours, preset=None) == config_of("--data ETTh1")


def test_a_tslib_line_runs_and_one_line_names_the_flags_without_effect(cli, csv):
    line = f"""--task_name long_term_forecast --is_training 1 --root_path {csv.parent}/ --features M
        --data_path plant.csv --model_id plant_48_24 --model GraphPatchTST --data custom
        --seq_len 48 --label_len 24 --pred_len 24 --e_layers 1 --d_layers 1 --factor 3 --enc_in 3
        --dec_in 3 --c_out 3 --des Exp --n_heads 2 --itr 1 --train_epochs 1 --num_workers 0
        --p_hidden_dims 16 16 --distil --augmentation_ratio 0 --mixer none --neighbors 2"""
    run = cli(*line.split())
    assert run.folder.name.startswith("plant_48_24_GraphPatchTST_plant_ftM_sl48_pl24_Exp_seed2021_")
    (unused,) = (line for line in run.out.splitlines() if line.startswith("Not used"))
    expected = "label_len d_layers factor dec_in c_out num_workers p_hidden_dims distil neighbors"
    assert unused.split(": ")[1].split() == [f"--{name}" for name in expected.split()]


def test_a_model_without_weights_uses_no_training_flag(train):
    assert "--d_model --d_ff --patch_len --train_epochs --batch" in train("--model", "Naive").out
    assert "Not used" not in train().out


def test_one_channel_uses_no_mixer_and_a_cpu_no_gpu_flag(train):
    flags = ("--features", "S", "--neighbors", 2, "--no_use_gpu", "--gpu", 1, "--use_amp")
    assert "in this run: --neighbors --gpu --use_amp\n" in train(*flags, "--precision", "fp32").out


def test_a_model_sees_tslibs_configs_and_inputs(train, add_model):
    seen = {}

    @add_model
    class Probe(torch.nn.Module):
        def __init__(self, configs):
            super().__init__()
            configs.d_model = 3  # some of TSlib's models write to it
            names = "d_model enc_in dec_in c_out label_len freq top_k p_hidden_dims distil device"
            seen.update({name: getattr(configs, name) for name in names.split()})

        def forward(self, x_enc, x_mark_enc, x_dec, x_mark_dec, mask=None):
            seen["shapes"] = [tuple(x.shape[1:]) for x in (x_enc, x_mark_enc, x_dec, x_mark_dec)]
            return x_dec

    flags = "--model Probe --freq 15min --embed fixed --c_out 64 --p_hidden_dims 4 2 --no_use_gpu"
    assert train(*flags.split()).record["config"]["d_model"] == 8
    assert seen == {
        **{"d_model": 3, "enc_in": 3, "dec_in": 3, "c_out": 64, "label_len": 24, "freq": "t"},
        **{"top_k": 5, "p_hidden_dims": [4, 2], "distil": True, "device": torch.device("cpu")},
        "shapes": [(24, 3), (24, 5), (36, 3), (36, 5)],
    }


@pytest.mark.parametrize("enc_in", [1, 3])
def test_enc_in_may_count_the_files_channels_or_the_chosen_ones(train, enc_in):
    assert train("--features", "S", "--enc_in", enc_in).record["config"]["enc_in"] == 1


def test_a_recorded_config_repeats_its_run(cli, train):
    first = train("--factor", 3, "--loss", "mae").record
    Path("again.yaml").write_text(json.dumps(first["config"]))
    again = cli("--config", "again.yaml").record
    assert (again["setting"], again["mse"]) == (first["setting"], first["mse"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--model PatchTSD", "Did you mean PatchTST?"),
        ("--pred_length 3", "unknown flag --pred_length. Did you mean --pred_len?"),
        ("--pred 3", "unknown flag --pred."),
        ("predicts", "unknown argument predicts"),
        ("--seq_len", "expected one argument"),
        ("--seq_len 0", "--seq_len must be from 1"),
        ("--seq_len 1.5", "must be a whole number"),
        ("--learning_rate nan", "must be a finite number"),
        ("--dropout 1", "below 1"),
        ("--freq fortnight", "such as 15min"),
        ("--task_name imputation", "must be one of long_term_forecast"),
        ("--augmentation_ratio 1", "augmentation is not supported"),
        ("--jitter", "augmentation is not supported"),
        ("--label_len 25", "Use --label_len 24 or less"),
        ("--pred_len 61", "has 600 rows; seq_len 24 with pred_len 61 needs about 610"),
        ("--seq_len 409", "Use --seq_len 408 or less"),
        ("--data ETTh1", "split needs 14,400"),
        ("--data demo", "the demo reads no file"),
        ("--enc_in 7", "plant.csv has 3 channels"),
        ("--target OT", "no channel OT. It has flow, heat, load"),
        ("--n_heads 9", "n_heads 9 is more than d_model 8"),
        ("--model DLinear --moving_avg 4", "Use a positive odd number"),
        ("--model TimesNet", "--model_dir runs a TSlib checkout's"),
        ("--model_dir ..", "has no folder models/"),
        ("--stride 9", "would skip values"),
        ("--data_path absent.csv", "absent.csv does not exist"),
        ("--data_path .", "is a folder"),
        ("--date_format %Q", "not a date format"),
        ("--config absent.yaml", "absent.yaml: No such file"),
        ("--checkpoint x", "needs --is_training 0"),
        ("--is_training 0", "there is no checkpoint at"),
        ("--is_training 0 --skip_test", "nothing to do"),
        ("--is_training 0 --checkpoint absent", "there is no checkpoint absent"),
        ("--checkpoints ../plant.csv/x", "cannot write to"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(train, flags, message):
    assert message in train(*flags.split()).error
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("pred_length: 3", "unknown option pred_length. Did you mean pred_len?"),
        ("pred_len: many", "must be a whole number"),
        ("pred_len: [1, 2]", "must be a single value"),
        ("- pred_len", "one option per line"),
        ("a: [", "not valid YAML"),
    ],
)
def test_a_bad_config_file_is_named(cli, content, message):
    Path("my.yaml").write_text(content)
    error = cli("--config", "my.yaml").error
    assert "my.yaml" in error and message in error


@pytest.mark.parametrize("command", ["", *COMMANDS])
@pytest.mark.parametrize(("flag", "status"), [("--help", 0), ("--nonsense", 2)])
def test_help_and_flag_errors_import_no_heavy_library(process, root, command, flag, status):
    run = process(
        *command.split(), flag, command=(sys.executable, "-X", "importtime", root / "run.py")
    )
    imported = {line.split()[-1] for line in run.err.splitlines()}
    assert run.status == status
    assert "argparse" in imported and not imported & {"torch", "pandas", "numpy"}


def test_help_gives_the_defaults_that_apply(cli, capsys):
    with pytest.raises(SystemExit):
        cli("--help")
    text = " ".join(capsys.readouterr().out.split())
    assert "32 for GraphPatchTST, or 48 in the forecast task, else 512" in text
    assert "Default: auto, or 6 in the forecast task." in text
    assert "auto in the forecast task, else 96" in text


def test_a_models_file_declares_flags_of_its_own(root, process):
    for folder in ("layers", "models", "data_provider", "exp", "configs"):
        shutil.copytree(root / folder, folder)
    shutil.copy(root / "run.py", ".")
    Path("models/Damped.py").write_text("""
from typing import Annotated
from layers.WindowForecaster import WindowForecaster

class Options:
    damping: Annotated[float, "above 0"] = 1.0
    "The share of the last value that is kept."

class Model(WindowForecaster):
    def __init__(self, configs):
        super().__init__()
        self.damping, self.steps = configs.damping, configs.pred_len

    def forecast(self, x):
        return self.damping * x[..., -1:].expand(-1, -1, self.steps)
""")
    run = partial(process, "--model", "Damped", "--no_plots", command=(sys.executable, "run.py"))
    assert "--damping must be above 0" in run("--damping", 0).error
    record = run("--damping", 0.2, "--model_args", "init=mine").record
    assert record["config"]["damping"] == 0.2 and record["mse"] < 0.7 * record["naive_mse"]
