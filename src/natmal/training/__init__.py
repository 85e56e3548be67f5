"""The one driver of the training kernels: batches, threads and the learning rate."""
