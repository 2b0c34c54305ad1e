import pytest

from checks.lemmas import FURTHER, STANDARD

# One or two for each rule that no standard lemma needs. The benchmark runs them all.
RULES = (
    "inverse_squares",
    "inverse_square_tail",
    "binomial_mean",
    "binomial_mgf",
    "poisson_mgf",
    "laplace_mgf",
    "expected_relu",
    "strict_sine",
    "woodbury",
    "residual_gradient",
    "cauchy_schwarz_n",
    "log_sum",
)
LEMMAS = STANDARD | {name: FURTHER[name] for name in RULES}


@pytest.mark.parametrize("name", LEMMAS)
def test_a_lemma_passes_as_written(name):
    assert LEMMAS[name]().method in ("symbolic", "certified")
