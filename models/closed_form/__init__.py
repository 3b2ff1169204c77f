"""Statistics and fits that need no gradient. They import only torch, layers and each other."""
