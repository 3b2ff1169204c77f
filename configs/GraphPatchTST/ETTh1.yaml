use_norm: 1
cycle: 24
