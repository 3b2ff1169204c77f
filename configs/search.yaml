# What `tune` searches. It drops the options that you set and those that the model does not read.
learning_rate: 1e-4..2e-2
batch_size: [16, 32, 64, 128]
dropout: 0..0.5
d_model: [16, 32, 64, 128, 256]
d_ff: [32, 64, 128, 256, 512]
e_layers: 1..3
patch_len: [8, 16, 24, 48]
use_norm: [0, 1]
neighbors: [0, 1, 3, 5, 8]
moving_avg: [13, 25, 49]
