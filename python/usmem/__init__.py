"""Unified shared memory for every device and array library."""
