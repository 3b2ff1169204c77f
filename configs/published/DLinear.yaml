# What differs from TSlib's defaults. A number is a horizon.
# TSlib's scripts at commit 4e938a17 run ETTh1 and Electricity with its defaults. The rest are from
# the authors' scripts, cure-lab/LTSF-Linear at commit 0c11366, which use longer lookbacks.
ETTh2: {learning_rate: 0.05}
ETTm1: {batch_size: 8}
ETTm2:
  learning_rate: 1e-3
  336: {learning_rate: 0.01}
  720: {learning_rate: 0.01}
Weather: {batch_size: 16}
Exchange:
  learning_rate: 5e-4
  96: {batch_size: 8}
  192: {batch_size: 8}
ILI: {learning_rate: 0.01}
Traffic: {batch_size: 16, learning_rate: 0.05}
