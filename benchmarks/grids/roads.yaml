# 207 road sensors, and the parts of the graph. Name the file with --data_path.
seq_len: 24
pred_lens: [12]
itr: 3
models:
  - GraphPatchTST
  - GraphPatchTST --mixer bilinear --neighbors 8 --leads 1
  - GraphPatchTST --mixer none
  - GraphPatchTST --mixer none --train_epochs 14 --patience 14
  - Ridge --itr 1
  - Naive --itr 1
