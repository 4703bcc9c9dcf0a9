"""The rule by which a server's figure is chosen."""

import pytest

from servers import Figure, Server


def chosen(costs: list[float], *, is_cassandra: bool) -> float:
    rounds = (Figure(cost, 1, 1, 1, 1) for cost in costs)
    server = Server("Any", "", [], [], is_cassandra)
    return server.at_its_best("", lambda: next(rounds), rounds=3).cpu_us


def test_quoit_gets_the_median_of_its_first_rounds() -> None:
    assert chosen([9, 5, 7, 1], is_cassandra=False) == 7


@pytest.mark.parametrize("cold", [[], [240], [240, 180, 110, 90]])
def test_cassandra_is_not_timed_while_it_still_gets_faster(cold: list[float]) -> None:
    assert chosen([*cold, *[60] * 5], is_cassandra=True) == 60
