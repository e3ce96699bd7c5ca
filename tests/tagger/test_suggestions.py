from collections import Counter

import pytest

from gemnet.tagger.output import Entity
from gemnet.tagger.suggestions import Suggestion, draw, most_doubtful


def test_a_draw_is_even_over_the_lines_and_repeats_no_text():
    log = [*(f"query {number}" for number in range(40)), *["Often", "often"] * 5]
    firsts = Counter(draw(log, 1, seed)[0].lower() for seed in range(2_000))
    assert firsts.pop("often") == pytest.approx(400, abs=60)
    assert len(firsts) == 40 and max(firsts.values()) < 70
    assert draw(log, 5, seed=1) == draw(log, 100, seed=1)[:5]
    assert len(draw(log, 100, seed=1, known={("query", "0")})) == 40


def test_the_least_sure_come_first_but_each_name_once():
    def found(text, **chances):
        entities = [Entity(name, "X", 0, 0, 0, 0, p, False) for name, p in chances.items()]
        return Suggestion(text, entities)

    pool = [
        found("nothing"),
        found("sure", rome=0.9),
        found("again", air=0.3),
        found("two", bob=0.7, ann=0.6),
        found("one", eve=0.5),
        found("worst", air=0.2),
    ]
    order = [suggestion.text for suggestion in most_doubtful(pool, 5)]
    assert order == ["worst", "two", "one", "sure", "again"]
