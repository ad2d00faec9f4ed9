"""Reads and writes disable issues, in the format of PyTorch's bot."""
