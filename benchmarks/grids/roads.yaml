# 207 road sensors, and the parts of the graph. Name the file with --data_path.
seq_len: 24
pred_lens: [12]
itr: 3
models:
  - GraphPatchTST
  - GraphPatchTST --mixer none
  - GraphPatchTST --mixer none --train_epochs 10 --patience 10
  - GraphPatchTST --train_epochs 10 --patience 10
  - GraphPatchTST --mixer attention
  - GraphPatchTST --graph_start flat
  - GraphPatchTST --graph_lr 1e-9
  - GraphPatchTST --use_norm 1
  - Ridge --itr 1
  - Naive --itr 1
