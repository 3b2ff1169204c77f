# The 20 cells, with each data set's long lookback.
data: [ETTh1, ETTh2, ETTm1, ETTm2, Weather]
preset: long
models: [GraphPatchTST, Ridge]
