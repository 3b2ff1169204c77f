"""TSlib's flags that are no options here. They are accepted, so that its command lines run."""

from typing import Any

# Read by TSlib's other models and tasks. A model finds them in `configs`, with these defaults.
MODEL_FLAGS: dict[str, Any] = {
    "activation": "gelu",
    "alpha": 0.1,
    "anomaly_ratio": 0.25,
    "channel_independence": 1,
    "conv_channel": 32,
    "d_conv": 4,
    "d_layers": 1,
    "decomp_method": "moving_avg",
    "distil": True,
    "down_sampling_layers": 0,
    "down_sampling_method": None,
    "down_sampling_window": 1,
    "expand": 2,
    "factor": 1,
    "gcn_depth": 2,
    "gcn_dropout": 0.3,
    "individual": False,
    "mask_rate": 0.25,
    "moving_avg": 25,
    "node_dim": 10,
    "num_kernels": 6,
    "p_hidden_dims": [128, 128],
    "p_hidden_layers": 2,
    "pos": 1,
    "propalpha": 0.3,
    "seasonal_patterns": "Monthly",
    "seg_len": 96,
    "skip_channel": 32,
    "top_k": 5,
    "top_p": 0.5,
    "tv_B": 0,
    "tv_C": 0,
    "tv_dt": 0,
    "use_D": 0,
}

# Read by TSlib's runner, and without effect here.
RUNNER_FLAGS: dict[str, Any] = {
    "devices": "0,1,2,3",
    "extra_tag": "",
    "num_workers": 10,
    "use_dtw": False,
    "use_multi_gpu": False,
}

# Switching one of these on is an error.
AUGMENTATION_FLAGS: dict[str, Any] = {
    "augmentation_ratio": 0,
    "discdtw": False,
    "discsdtw": False,
    "dtwwarp": False,
    "jitter": False,
    "magwarp": False,
    "permutation": False,
    "randompermutation": False,
    "rotation": False,
    "scaling": False,
    "shapedtwwarp": False,
    "spawner": False,
    "timewarp": False,
    "wdba": False,
    "windowslice": False,
    "windowwarp": False,
}

TSLIB_FLAGS = MODEL_FLAGS | RUNNER_FLAGS | AUGMENTATION_FLAGS
