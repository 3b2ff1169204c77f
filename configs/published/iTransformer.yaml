# What differs from TSlib's defaults. A number is a horizon.
# From TSlib's scripts at commit 4e938a17:
ETTh2: {d_model: 128, d_ff: 128}
Weather: {e_layers: 3, d_ff: 512}
Electricity: {e_layers: 3, d_ff: 512, batch_size: 16, learning_rate: 5e-4}
Traffic: {e_layers: 4, d_ff: 512, batch_size: 16, learning_rate: 1e-3}
# From the authors' scripts, thuml/iTransformer at commit c2426e6:
ETTh1:
  d_model: 256
  d_ff: 256
  336: {d_model: 512, d_ff: 512}
  720: {d_model: 512, d_ff: 512}
ETTm1: {d_model: 128, d_ff: 128}
ETTm2: {d_model: 128, d_ff: 128}
Exchange:
  d_model: 128
  d_ff: 128
  336: {train_epochs: 1}
