import threading

import numpy as np  # noqa: F401  (loads BLAS)
import pytest

from plateread._core.blas import _create_controller, limit_blas_threads


@pytest.fixture
def get_thread_counts():
    controller = _create_controller()
    if not len(controller):
        pytest.skip("threadpoolctl cannot control this BLAS")
    with controller.limit(limits=2):
        yield lambda: {library["num_threads"] for library in controller.info()}


def test_the_thread_count_is_restored_after_an_exception(get_thread_counts):
    with pytest.raises(ZeroDivisionError), limit_blas_threads():
        assert get_thread_counts() == {1}
        raise ZeroDivisionError
    assert get_thread_counts() == {2}


def test_overlapping_threads_restore_the_thread_count(get_thread_counts):
    entered, may_exit = threading.Event(), threading.Event()

    def hold_limit():
        with limit_blas_threads():
            entered.set()
            may_exit.wait(60)

    thread = threading.Thread(target=hold_limit)
    with limit_blas_threads():
        thread.start()
        entered.wait(60)
    may_exit.set()
    thread.join()
    assert get_thread_counts() == {2}
