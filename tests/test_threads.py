from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from threadpoolctl import threadpool_info

from symrsv.core.threads import one_blas_thread


def blas_threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_one_thread_within_the_block():
    with one_blas_thread():
        assert min(blas_threads(), default=1) == 1


def test_threads_that_overlap_put_the_limit_back():
    together = Barrier(4)

    def overlap(_):
        with one_blas_thread():
            together.wait()

    before = blas_threads()
    with ThreadPoolExecutor(4) as executor:
        [*executor.map(overlap, range(40))]
    assert blas_threads() == before
