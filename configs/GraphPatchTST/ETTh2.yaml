train_epochs: 6
batch_size: 128
learning_rate: 1e-2
