pred_len: 24
train_epochs: 6
# The demo's channels have neither a drifting level nor a daily cycle.
use_norm: 0
cycle: 0
