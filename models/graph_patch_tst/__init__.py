"""The two forms of GraphPatchTST, and the mixers that both build."""
