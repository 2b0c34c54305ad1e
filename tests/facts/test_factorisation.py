"""The library's bases and split decoder obey the lemmas of chapter D."""

from dataclasses import replace

import numpy as np
import pytest

from proofbook.facts import content_basis, random_teacher, residual_basis, split_decoder


def test_the_teacher_sees_its_whole_subspace_and_nothing_else():
    teacher = random_teacher(12, 3, 2, 0, positional=True)
    tokens = np.random.default_rng(1).standard_normal((200, 3, 12))
    seen = content_basis(teacher)
    assert teacher.heads(tokens @ seen.T @ seen) == pytest.approx(teacher.heads(tokens), abs=1e-12)
    assert teacher.heads(tokens @ seen[:-1].T @ seen[:-1]) != pytest.approx(teacher.heads(tokens), abs=1e-3)


def test_the_code_is_an_isometry_of_the_first_token_times_gamma():
    teacher = random_teacher(12, 3, 2, 0, positional=True)
    axes = np.zeros((12, 3, 12))
    axes[:, 0] = np.eye(12)
    codes = split_decoder(teacher, 4, rho=1.5).heads(axes)[:, 2:]
    assert codes == pytest.approx(np.tanh(1.5) * residual_basis(teacher, 4).T, abs=1e-12)
    assert codes.T @ codes == pytest.approx(np.tanh(1.5) ** 2 * np.eye(4), abs=1e-12)


@pytest.mark.parametrize(
    ("heads", "readout", "rho", "budget"),
    [(3, 1, 1, 3), (0.5, 0.5, 0.5, 1), (1, 1, -4, 4), (1, 2, 1, np.sqrt(8))],
)
def test_each_term_of_the_split_budget_can_be_the_largest(heads, readout, rho, budget):
    plain = random_teacher(12, 3, 2, 0)
    teacher = replace(plain, q=heads * plain.q, k=heads * plain.k, v=heads * plain.v, w=np.full(2, readout))
    assert split_decoder(teacher, 4, rho=rho).budget() == pytest.approx(budget)
