# From TSlib's scripts at commit 4e938a17: what differs from its defaults. A number is a horizon.
ETTh1:
  e_layers: 1
  96: {n_heads: 2}
  720: {n_heads: 16}
ETTh2: {e_layers: 3, n_heads: 4}
ETTm1:
  96: {e_layers: 1, n_heads: 2}
  192: {e_layers: 3, n_heads: 2, batch_size: 128}
  336: {e_layers: 1, n_heads: 4, batch_size: 128}
  720: {e_layers: 3, n_heads: 4, batch_size: 128}
ETTm2:
  96: {e_layers: 3, n_heads: 16}
  192: {e_layers: 3, n_heads: 2, batch_size: 128}
  336: {e_layers: 1, n_heads: 4}
  720: {e_layers: 3, n_heads: 4, batch_size: 128}
Weather:
  n_heads: 4
  train_epochs: 3
  192: {n_heads: 16}
  336: {batch_size: 128}
  720: {batch_size: 128}
Exchange:
  336: {train_epochs: 1}
ILI:
  seq_len: 36
  e_layers: 4
  n_heads: 4
  d_model: 2048
  24: {d_model: 1024}
  60: {n_heads: 16}
Electricity: {batch_size: 16}
Traffic: {d_ff: 512, batch_size: 4}
