use_norm: 1
cycle: 144
graph_start: flat
