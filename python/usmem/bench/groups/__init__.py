"""One module for each group of benchmarks; `usmem.bench` describes their form."""
