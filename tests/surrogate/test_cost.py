import pytest

from sklearn_coevo.surrogate import break_even_share, linear_true_evaluations, surrogate_cost


def test_cost_is_the_sum_of_the_papers_table_1():
    phi = [10, 10, 5, 0, 0]
    by_generation = sum(count * 100 + count * 7 + (10 - count) * 2 for count in phi)
    assert surrogate_cost(linear_true_evaluations(10, 2, 4), 50, 100, 7, 2) == by_generation


def test_at_the_break_even_share_the_surrogate_costs_what_a_plain_run_does():
    share = break_even_share(100, 60, 10)
    assert surrogate_cost(share * 50, 50, 100, 60, 10) == pytest.approx(50 * 100)
    assert break_even_share(100) == 1
    assert break_even_share(5, 1, 9) == 0


def test_impossible_runs_are_refused():
    with pytest.raises(ValueError, match="q1 < q2"):
        linear_true_evaluations(10, 4, 4)
    with pytest.raises(ValueError, match="n_true must be in"):
        surrogate_cost(51, 50, 1)
