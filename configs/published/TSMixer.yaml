# From TSlib's scripts at commit 4e938a17: what differs from its defaults. On ETT, nothing does.
Weather: {d_model: 32}
Electricity: {d_model: 256}
Traffic: {learning_rate: 1e-3}
