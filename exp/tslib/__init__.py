"""A TSlib checkout in both directions: its models here, and GraphPatchTST there."""
