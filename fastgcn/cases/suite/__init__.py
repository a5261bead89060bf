"""Running many cases.

`jobs` makes one job for each case and target. `worker` runs a job in a process of its own, which
`pool` does on this machine's cores and `cluster` on Dask's workers. `runner` ties these to the
`journal`, from which a run resumes where the `stamps` still match. `reports` writes JUnit XML and JSON.
"""
