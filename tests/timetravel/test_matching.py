"""Which requests count as the same, and which values survive a recording."""

import collections
import dataclasses
import datetime

import pytest

from browser_debugger.timetravel import values
from browser_debugger.timetravel.matching import echoed, shape

NOW = (1_767_225_600.0,)


def of(request):
    url, _, body = request.partition(" ")
    return shape("GET", "http://site.test" + url, body.encode(), NOW)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/a?_=1", "/a?_=2", True),
        ("/a?v=1767225600123", "/a?v=1767225609999", True),
        ("/a?1767225600123", "/a?1767225609999", True),
        ("/a?r=0.12345678", "/a?r=0.87654321", True),
        ('/a {"requestId":"x1","q":1}', '/a {"q":1,"requestId":"y2"}', True),
        ('/a {"jsonrpc":"2.0","id":4}', '/a {"jsonrpc":"2.0","id":9}', True),
        ("/a q=1&csrf_token=one", "/a q=1&csrf_token=two", True),
        ("/a?id=1", "/a?id=2", False),
        ('/a {"method":"card","id":1}', '/a {"method":"card","id":2}', False),
        ("/a?date=2026-01-01T00:00:00.000Z", "/a?date=2026-01-02T00:00:00.000Z", False),
        ("/a?rid=order1001", "/a?rid=order1002", False),
        ("/a?t=7", "/a?t=8", False),
        ("/a?t=kittens", "/a?t=puppies", False),
        ("/a?order_id=1767225600123", "/a?order_id=1767225609999", False),
        ("/a?isbn=1234567890", "/a?isbn=1234567891", False),
        ("/a/9f1c2d3e4b", "/a/0a1b2c3d4e", False),
        ('/a {"id":"9f1c2d3e4b"}', '/a {"id":"0a1b2c3d4e"}', False),
    ],
)
def test_only_incidental_values_may_differ(one, other, same):
    assert (of(one).key == of(other).key) is same


def test_an_answer_carries_the_new_requests_id():
    old, new = of('/a {"jsonrpc":"2.0","id":4}'), of('/a {"jsonrpc":"2.0","id":9}')
    assert echoed(b'{"id": 4, "result": 4}', old, new) == b'{"id":9, "result": 4}'


Point = collections.namedtuple("Point", "x y")


@dataclasses.dataclass(frozen=True)
class Order:
    at: datetime.date
    parts: set


def test_values_keep_their_types_and_no_other_class_is_built():
    value = {"a": [(1, b"\xff"), {2: 2**70}], "b": Order(datetime.date.min, {Point(1, 2)})}
    assert values.unpack(values.pack(value)) == value
    with pytest.raises(values.Unsupported):
        values.pack(object())
    with pytest.raises(values.Unsupported):
        values.unpack({"\0type": "collections:Counter", "of": "abc"})


def test_an_exception_keeps_its_words_and_attributes():
    error = FileNotFoundError(2, "No such file", "/absent")
    error.status, error.handle = 404, object()
    again = values.unpack(values.pack(error))
    assert (type(again), str(again), again.status) == (FileNotFoundError, str(error), 404)
