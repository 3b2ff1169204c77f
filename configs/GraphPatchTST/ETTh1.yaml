train_epochs: 6
batch_size: 64
