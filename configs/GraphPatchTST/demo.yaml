pred_len: 24
