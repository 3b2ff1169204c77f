# GraphPatchTST's quantile form: the default of the forecast task. All were chosen on validation loss.
loss: Quantile
d_model: 48
d_ff: 96
n_heads: 2
e_layers: 1
patch_len: auto

mixer: attention
neighbors: 6
tau_fw: 5
graph_lr: 0.03
leads: 1

learning_rate: 3e-3
lradj: constant
average: 0.12
recency: 2
augment: 0.3
batch_size: auto
train_epochs: auto
epoch_fraction: auto
patience: auto
