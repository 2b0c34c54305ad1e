"""What all checks share: wrong versions, scopes, and the record."""

import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from proofbook.checks import Evidence, Refuted, Undecided, Vacuous, Wrong, bounded, exact
from proofbook.checks.evidence import MIME_TYPE, REFUTATION_TYPE, escape

MARKDOWN = MarkdownIt().use(dollarmath_plugin, double_inline=True)


def test_every_wrong_version_must_be_refuted_and_the_one_at_fault_is_named():
    half, third = Wrong("half", 0.5), Wrong("a third", 1 / 3)
    assert bounded("c", "s", 1, 2, wrong=[half, third]).wrong == "half; a third"
    with pytest.raises(Vacuous, match="“three” passes too"):
        bounded("c", "s", 1, 2, wrong=[half, Wrong("three", 3), third])
    with pytest.raises(Undecided, match="“no number” was not refuted"):
        bounded("c", "s", 1, 2, wrong=[half, Wrong("no number", np.nan)])
    with pytest.raises(ZeroDivisionError, match="“a pole”"):
        exact("c", "s", [0], lambda i: i == 0, wrong=Wrong("a pole", lambda i: i // i == 0))
    with pytest.raises(ValueError, match="wrong is empty"):
        bounded("c", "s", 1, 2, wrong=[])


def test_only_printed_versions_are_said_to_be_printed():
    record = bounded("c", "s", 1, 2, wrong=[Wrong("ours", 0.5), Wrong("theirs", 0.9, printed=True)])
    assert record.printed
    assert str(record).endswith("Refuted as printed: theirs. Also refuted, and not in the paper: ours.")


def test_a_numerical_check_may_be_an_illustration():
    assert "an illustration" in str(bounded("c", "s", 1, 2, wrong=Wrong("w", 0), covers="illustration"))


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("n<k and k>1", "n&lt;k and k&gt;1"),
        ("<script>x</script>", "&lt;script&gt;x&lt;/script&gt;"),
        ("`a<b>` and *c*", "<code>a&lt;b&gt;</code> and <em>c</em>"),
        ("$n<k$ <b>", '<span class="math inline">n&lt; k</span> &lt;b&gt;'),
        (r"\$1 <b> \$2", "$1 &lt;b&gt; $2"),
        ("``<b>`", "``&lt;b&gt;`"),
    ],
)
def test_text_stays_text(text, html):
    assert MARKDOWN.renderInline(escape(text)) == html
    assert escape(escape(text)) == escape(text)


def test_no_mixture_of_delimiters_lets_a_tag_through():
    rng = np.random.default_rng(0)
    for _ in range(3000):
        text = "".join(rng.choice(["$", "`", "``", "\\", " ", "a", "<b>", "</b>", "<!-- -->"], 8))
        tokens = MARKDOWN.parseInline(escape(text))[0].children
        assert not any(token.type == "html_inline" for token in tokens), text


@pytest.fixture
def shown(monkeypatch):
    """The outputs of a stand-in for a notebook."""
    shown = []
    ipython = SimpleNamespace(
        get_ipython=lambda: SimpleNamespace(kernel=None),
        display=SimpleNamespace(display=lambda bundle, raw: shown.append(bundle)),
    )
    monkeypatch.setitem(sys.modules, "IPython", ipython)
    return shown


def test_a_refuted_claim_leaves_a_record_and_a_refuted_near_miss_does_not(shown):
    bounded("true", "s", 1, 2, wrong=Wrong("w", 0))
    with pytest.raises(Refuted):
        bounded("false", "s", 3, 2, wrong=Wrong("w", 0))
    assert [bundle.get(REFUTATION_TYPE) for bundle in shown] == [None, {"claim": "false"}]


def test_a_record_with_more_fields_publishes_them(shown):
    @dataclass(frozen=True)
    class Longer(Evidence):
        steps: int = 0

    Longer("c", "proof", "step", "n<k", "w", steps=7).publish()
    assert shown[0][MIME_TYPE]["steps"] == 7
    assert shown[0][MIME_TYPE]["says"] == "n<k"
    assert "n&lt;k" in shown[0]["text/markdown"]
