"""Development tools: the local stack, the local model, the demo, the soak and the benchmarks."""
