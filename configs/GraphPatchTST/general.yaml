# GraphPatchTST on any data. A data set's own preset lists only what it changes.
# All were chosen on validation error.
d_model: 64
d_ff: 128
n_heads: 1
e_layers: 1
patch_len: 24
loss: TimeFreq
lradj: onecycle
learning_rate: 5e-3
