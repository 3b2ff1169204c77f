# The 20 cells at lookback 96.
data: [ETTh1, ETTh2, ETTm1, ETTm2, Weather]
itr: 3
models:
  - GraphPatchTST
  - DLinear --itr 1
  - Ridge --itr 1
  - Naive --itr 1
