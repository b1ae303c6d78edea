"""The tabs and dialogs. Each shows state and posts intentions; it computes nothing."""
