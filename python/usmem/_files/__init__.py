"""The formats of files. The engine knows a file only as regions, which these modules find.

Reading: loading -> contents -> recognition, then npy, npz, safetensors or index -> entry, source.
Writing: saving -> outgoing, then writers -> atomic or shard_set.
"""
