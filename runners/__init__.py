"""Experiments: settings, run folders, TensorBoard, the papers and the command line."""
