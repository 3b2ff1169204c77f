use_norm: 1
cycle: 96
train_epochs: 6
epoch_fraction: 0.5
