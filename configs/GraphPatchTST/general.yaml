# GraphPatchTST on any data. A data set's own preset lists only what it changes.
d_model: 64
d_ff: 128
n_heads: 1
e_layers: 1
patch_len: 24
dropout: 0.1
loss: TimeFreq
lradj: onecycle
learning_rate: 2e-3
batch_size: 128
train_epochs: 6
