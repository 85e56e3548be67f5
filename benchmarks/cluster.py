"""Reading a corpus on a Dask cluster. Usage: python benchmarks/cluster.py"""

import lzma
import time

from common import RAW, WORK, corpus, row, table, timed, times

# isort: split

import natmal


def cluster():
    """The parts of a run on the raw reviews, and the estimate that they give for machines like this one."""
    from distributed import Client, LocalCluster

    raw = WORK / "reviews-raw.txt"  # a compressed file would go whole to one worker
    raw.write_bytes(lzma.decompress(RAW["reviews"].read_bytes()))

    def seconds_to_read(client=None):
        """(by the clock, of this process's own work)"""
        started = time.process_time()
        seconds, _ = timed(natmal.Word2Vec(tokenizer="mecab", client=client).scan_vocab, raw)
        return seconds, time.process_time() - started

    training = natmal.Word2Vec(corpus("reviews"), sg=1).total_train_time
    alone, _ = seconds_to_read()
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as workers, Client(workers) as client:
        spread, receiving = seconds_to_read(client)
    table("The reviews, skip-gram, 5 epochs", "Reading, s", "Training, s", "Against no cluster")
    row("No cluster", alone, training, "")
    row("A local cluster of two workers", spread, training, times(spread + training, alone + training))
    for machines in (8, 64):
        reading = alone / machines + receiving
        row(f"{machines} machines, estimated", reading, training, times(reading + training, alone + training))


if __name__ == "__main__":
    cluster()
