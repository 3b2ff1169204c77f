# GraphPatchTST with the bilinear mixer always on, less one part at a time.
data: [ETTh1, ETTm2, Weather]
pred_lens: [192]
mixer: bilinear
neighbors: 8
leads: 1
lags: 0
recency: 0
models:
  - GraphPatchTST
  - GraphPatchTST --mixer none
  - GraphPatchTST --mixer attention
  - GraphPatchTST --revert 0
  - GraphPatchTST --cycle 0
  - GraphPatchTST --phase 0
  - GraphPatchTST --init random
  - GraphPatchTST --average 0 --lradj onecycle
  - GraphPatchTST --loss MSE
