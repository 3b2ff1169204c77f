pred_len: 24
# The demo's channels have neither a drifting level nor a daily cycle.
use_norm: 0
cycle: 0
batch_size: 32
learning_rate: 3e-3
