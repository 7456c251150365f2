import itertools
import threading

import pytest

from shotindex.media.ahead import ahead


def test_items_come_in_order_and_then_the_error():
    def failing():
        yield from range(100)
        raise MemoryError

    taken = []
    with pytest.raises(MemoryError), ahead(failing(), 3) as items:
        taken.extend(items)
    assert taken == list(range(100))


def test_leaving_early_ends_the_thread_with_little_made():
    endless, before = itertools.count(), set(threading.enumerate())
    with ahead(endless, 3) as items:
        assert next(items) == 0
    assert set(threading.enumerate()) <= before
    assert next(endless) <= 6
