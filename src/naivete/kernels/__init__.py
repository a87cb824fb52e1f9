"""What compiled code stands on: the compile policy, vector lanes, memory reads and threads."""
