"""Units on a dask.distributed cluster, whose workers need no disk in common with this machine."""
