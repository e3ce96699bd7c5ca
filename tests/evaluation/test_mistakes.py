from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.sentence import Span
from gemnet.evaluation.mistakes import mistakes_in


@st.composite
def spans(draw):
    ends = sorted(draw(st.sets(st.integers(0, 8))))
    types = [draw(st.sampled_from(["A", "B", ""])) for _ in ends[1:]]
    return [Span(*span) for span in zip(ends, ends[1:], types, strict=False) if span[2]]


def test_each_kind():
    gold = [Span(0, 1, "A"), Span(1, 2, "A"), Span(2, 3, "A"), Span(4, 7, "A")]
    predicted = [
        Span(0, 1, "A"),
        Span(2, 3, "B"),
        Span(3, 4, "A"),
        Span(4, 5, "A"),
        Span(6, 8, "B"),
    ]
    assert mistakes_in(gold, predicted) == [
        ("missed", gold[1], ()),
        ("wrong type", gold[2], (predicted[1],)),
        ("invented", None, (predicted[2],)),
        ("wrong bounds", gold[3], tuple(predicted[3:])),
    ]


@given(spans(), spans())
def test_all_that_costs_recall_or_precision_is_in_a_mistake_and_nothing_else(gold, predicted):
    found = mistakes_in(gold, predicted)
    assert [m.gold for m in found if m.gold] == [span for span in gold if span not in predicted]
    assert {span for m in found for span in m.predicted} == set(predicted) - set(gold)
