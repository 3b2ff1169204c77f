# GraphPatchTST on any data. A data set's own preset lists only what it changes.
# All were chosen on validation error.
d_model: 32
d_ff: 64
n_heads: 1
e_layers: 1
patch_len: 24
use_norm: auto
cycle: auto
phase: 1
revert: 1
follow_level: 1  # a safeguard, which acts on no train or validation window
init: fitted

mixer: attention
neighbors: auto
tau_fw: 5
graph_lr: 0.1
lags: 1

loss: TimeFreq
learning_rate: 5e-3
lradj: constant
average: 0.15
batch_size: auto
train_epochs: auto
epoch_fraction: auto
patience: auto
