from dataclasses import replace

import pytest

from backtrail.spam.training import allowed_mistakes, train, upper_bound
from tests.support.spam import PARKER, good_samples, head, ordinary, spam_samples


def test_the_exact_bound():
    assert upper_bound(0, 748) == pytest.approx(1 - 0.05 ** (1 / 748))
    assert [allowed_mistakes(n) for n in (0, 747, 748, 1100, 1200)] == [None, None, 0, 0, 1]


def test_too_little_gives_no_model():
    assert train(spam_samples(2) + good_samples()) is None


@pytest.mark.parametrize(
    "legitimate",
    [
        good_samples(1200),
        good_samples(700, own=True),
        [replace(s, host=f"{s.host[:-8]}.one.example") for s in good_samples(1200, own=True)],
    ],
    ids=["someone else's", "too few", "all on one site"],
)
def test_a_perfect_model_only_flags_without_enough_own_sites(legitimate):
    model = train(spam_samples() + legitimate)
    assert (model.standing.caught, model.standing.blocks) == (1, False)
    assert model.suspects("", head(PARKER))
    assert not model.suspects("", head(ordinary(1)))


def test_it_blocks_once_proved_on_sites_that_it_did_not_learn_from():
    model = train(spam_samples() + good_samples(1100, own=True))
    standing = model.standing
    assert standing.blocks
    assert standing.tested + standing.legitimate_hosts == 1100
    assert (standing.mistaken, standing.caught) == (0, 1)
    assert standing.bound <= 0.004
    assert model.suspects("", head(PARKER))


def test_what_some_own_sites_share_with_spam_is_not_blocked():
    own = good_samples(1100, own=True)
    own[:12] = [replace(sample, headers=head(PARKER)) for sample in own[:12]]
    assert not train(spam_samples(200) + own).suspects("", head(PARKER))
