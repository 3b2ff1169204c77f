"""The choice of a device, on machines that are described to torch.cuda."""

import pytest
import torch

from data_provider.errors import InputError
from exp.config.options import Config
from exp.parallel.worker import Share
from exp.training.device import choose_device
from exp.training.gpus import shared_out, usable_gpus

CUDA_13 = "sm_75 sm_80 sm_86 sm_90 sm_100 sm_120 compute_120"
CUDA_12 = "sm_50 sm_60 sm_70 sm_75 sm_80 sm_86 sm_90"
OLD, NEW = (6, 1), (8, 9)


@pytest.fixture
def machine(monkeypatch):
    """Give the machine GPUs of these compute capabilities, and MPS."""

    def describe(*gpus, build=CUDA_13, driver=True):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpus) and driver)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
        monkeypatch.setattr(torch.cuda, "get_device_capability", gpus.__getitem__)
        monkeypatch.setattr(torch.cuda, "get_arch_list", build.split)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)

    usable_gpus.cache_clear()
    yield describe
    usable_gpus.cache_clear()


@pytest.mark.parametrize(
    ("gpus", "options", "expected"),
    [
        ([], {}, "cpu"),
        ([], {"gpu_type": "cuda", "gpu": 3}, "cpu"),
        ([], {"gpu_type": "mps"}, "mps"),
        ([], {"gpu_type": "mps", "use_gpu": False}, "cpu"),
        ([NEW, NEW], {"gpu": 1}, "cuda:1"),
        ([NEW], {"use_gpu": False}, "cpu"),
        ([NEW, OLD], {}, "cuda:0"),
        ([NEW, OLD], {"gpu": 1}, "cpu"),
    ],
)
def test_the_device_is_chosen_by_what_is_there(machine, gpus, options, expected):
    machine(*gpus)
    assert choose_device(Config(**options)) == torch.device(expected)


@pytest.mark.parametrize(
    ("gpu", "build", "expected"),
    [
        ((7, 0), CUDA_13, "cpu"),
        ((7, 5), CUDA_13, "cuda"),
        ((10, 3), CUDA_13, "cuda"),
        ((13, 0), CUDA_13, "cuda"),
        ((6, 1), CUDA_12, "cuda"),
        ((12, 0), CUDA_12, "cpu"),
        ((9, 4), "gfx90a gfx942", "cuda"),
    ],
)
def test_a_gpu_is_used_if_the_build_has_code_for_it(machine, caplog, gpu, build, expected):
    machine(gpu, build=build)
    assert choose_device(Config()).type == expected
    assert bool(caplog.text) == (expected == "cpu")


@pytest.mark.parametrize(("gpu", "driver"), [(OLD, True), (NEW, False)])
def test_a_run_takes_the_cpu_and_says_so_once(machine, train, gpu, driver):
    machine(gpu, driver=driver)
    assert "GPU" not in train("--model", "Ridge", "--no_use_gpu").out
    run = train("--model", "Ridge", "--itr", 2)
    assert run.record["device"] == "cpu" and run.out.count("does not support GPU 0") == 1


def test_a_grid_says_so_once(machine, compare):
    machine(OLD)
    run = compare("--models", "Naive", "Ridge")
    assert run.status == 0 and run.out.count("does not support GPU 0") == 1


def test_jobs_take_turns_on_the_usable_gpus(machine):
    machine(NEW, OLD, NEW)
    assert [shared_out(Config(), Share(place, 3)).gpu for place in range(3)] == [0, 2, 0]


def test_torchruns_processes_get_the_usable_gpus(machine, monkeypatch):
    machine(NEW, OLD, NEW)
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("LOCAL_RANK", "1")
    assert choose_device(Config()) == torch.device("cuda:2")
    monkeypatch.setenv("LOCAL_RANK", "2")
    with pytest.raises(InputError, match="--nproc_per_node 2"):
        choose_device(Config())
