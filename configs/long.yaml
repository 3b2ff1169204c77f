# For --preset long: a lookback for every model, and what GraphPatchTST changes with it.
# Of 336, 512 and 720, each is the lookback with the least validation error.
ETTh1: {seq_len: 336, GraphPatchTST: {patch_len: 48}}
ETTh2: {seq_len: 336, GraphPatchTST: {patch_len: 48, learning_rate: 1e-3}}
ETTm1: {seq_len: 336, GraphPatchTST: {patch_len: 48}}
ETTm2: {seq_len: 720, GraphPatchTST: {patch_len: 96}}
# On Weather, neighbours help one channel, whose error is a tiny share of the whole.
Weather: {seq_len: 720, GraphPatchTST: {patch_len: 96, neighbors: 0}}
