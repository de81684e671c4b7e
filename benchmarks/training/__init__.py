"""Benchmarks of `survcal train`: speed, the choice of the default recipe, and results on TCGA."""
