train_epochs: 6
batch_size: 128
learning_rate: 1e-2
epoch_fraction: 0.5 # at a fine time step, neighbouring windows are nearly the same
