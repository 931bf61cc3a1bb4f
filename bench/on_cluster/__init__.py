"""Benchmarks under MPI. `bench/cluster` runs them."""
