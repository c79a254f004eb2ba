from typing import get_args

from ninefold.api.statuses import STATUS_OF
from ninefold.errors import ErrorCode
from ninefold.loop.endings import FAILURES


def test_every_code_has_a_status_and_none_is_a_success():
    assert STATUS_OF.keys() == {*get_args(ErrorCode), *FAILURES}
    assert min(STATUS_OF.values()) >= 400
