use_norm: 1
follow_level: 0
cycle: 96
train_epochs: 6
epoch_fraction: 0.5
recency: 2.5
