from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from threadpoolctl import threadpool_info, threadpool_limits

from symrsv.core.threads import one_blas_thread


def blas_threads():
    return sorted(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


def test_the_last_thread_to_leave_puts_the_limit_back():
    together = Barrier(4)

    def inside(_):
        with one_blas_thread():
            together.wait()
            return min(blas_threads(), default=1)

    with threadpool_limits(2, "blas"), ThreadPoolExecutor(4) as executor:
        before = blas_threads()
        assert [*executor.map(inside, range(4))] == [1] * 4
        assert blas_threads() == before
