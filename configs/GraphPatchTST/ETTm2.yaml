use_norm: 1
follow_level: 0
cycle: 96
recency: 1
