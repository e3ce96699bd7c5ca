import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval import metrics

from gemnet.core.errors import InputError
from gemnet.evaluation.files import score_files

TAGS = st.sampled_from(["O", "B-A", "I-A", "B-b-c", "I-b-c"])
SENTENCES = st.lists(
    st.lists(st.tuples(TAGS, TAGS), min_size=1, max_size=8), min_size=1, max_size=5
)


def as_conll(tags):
    return "\n".join("".join(f"word {tag}\n" for tag in sentence) for sentence in tags)


@pytest.mark.filterwarnings("ignore")
@given(pairs=SENTENCES)
def test_the_scorer_equals_seqeval(tmp_path_factory, pairs):
    gold, guess = ([["B-A"], *([pair[at] for pair in s] for s in pairs)] for at in (0, 1))
    paths = [tmp_path_factory.getbasetemp() / name for name in ("gold", "guess")]
    for path, tags in zip(paths, (gold, guess), strict=True):
        path.write_text(as_conll(tags))
    scores = score_files(*paths)
    report = metrics.classification_report(gold, guess, output_dict=True, zero_division=0)
    for ours, theirs in (("precision", "precision"), ("recall", "recall"), ("f1", "f1-score")):
        assert scores.overall[f"ner_{ours}"] == pytest.approx(100 * report["micro avg"][theirs])
        assert scores.overall[f"macro_{ours}"] == pytest.approx(100 * report["macro avg"][theirs])
        for type_, values in scores.per_type.items():
            assert values[f"ner_{ours}"] == pytest.approx(100 * report[type_][theirs])
    mentions = [{e[1:] for e in metrics.sequence_labeling.get_entities(t)} for t in (gold, guess)]
    overlap = 2 * len(mentions[0] & mentions[1]) / (len(mentions[0]) + len(mentions[1]))
    assert scores.overall["md_f1"] == pytest.approx(100 * overlap)


@pytest.mark.parametrize(
    ("entrant", "entity_f1", "surface_f1"),
    [("arcada", 39.98, 37.77), ("mic-cis", 37.06, 34.25), ("uh_ritual", 41.86, 40.24)],
)
def test_published_wnut17_scores(real_data, run, entrant, entity_f1, surface_f1):
    (submission,) = (real_data / "wnut17-submissions").glob(f"{entrant}*")
    gold = real_data / "wnut17" / "emerging.test.annotated.gz"
    scores = json.loads(run("score", gold, submission, "--json")[1])
    assert (round(scores["ner_f1"], 2), round(scores["surface_f1"], 2)) == (entity_f1, surface_f1)


def test_the_command_prints_type_names_as_they_are(run, write):
    gold = write("gold", "a B-[red]\nb B-PER\n")
    lines = run("score", gold, write("guess", "a B-[red]\nb O\n"))[1].splitlines()
    rows = [line.split() for line in lines]
    assert ["entities", "100.00", "50.00", "66.67"] in rows
    assert ["[red]", "100.00", "100.00", "100.00", "1"] in rows


@pytest.mark.parametrize(
    ("guess", "message"),
    [
        ("a O\n", "sentence 1: 'a' has 1 words, but 2"),
        ("a O\nb O\n\nc O\n", "has 2 sentences"),
        ("x O\ny O\n", "2 of 2 words are not those"),
        ("a B-per\nb O\n", "only in letter case"),
    ],
)
def test_files_that_do_not_line_up(write, guess, message):
    with pytest.raises(InputError, match=message):
        score_files(write("gold", "a B-PER\nb O\n"), write("guess", guess))


def test_false_alarms_count_texts_and_need_an_empty_one(run, write):
    gold = write("gold", "a O\nb O\n\nc O\n\nd O\n\ne O\n\nf B-X\n")
    guess = write("guess", "a B-X\nb B-X\n\nc O\n\nd O\n\ne O\n\nf B-X\n")
    scores = json.loads(run("score", gold, guess, "--json")[1])
    assert (scores["false_alarms"], scores["empty_texts"]) == (25, 4)
    assert "25.00% of 4 texts" in run("score", gold, guess)[1]
    full = write("full", "f B-X\n")
    assert json.loads(run("score", full, full, "--json")[1])["false_alarms"] is None


@pytest.mark.parametrize(
    "spelt",
    [lambda a, b: [a, b], lambda a, b: {"start": a, "end": b}, lambda a, b: [a, b, "NAME"]],
    ids=["pair", "object", "NAME"],
)
def test_gold_with_no_types(run, write, spelt):
    cases = [  # A text, its gold spans, and the predicted ones.
        ("the who tour", [(0, 7)], [(4, 7, "GRP")]),
        ("the alamo", [(4, 9)], [(0, 9, "LOC")]),
        ("ipod case", [(0, 4)], [(0, 4, "PROD"), (5, 9, "PROD")]),
        ("xbox games", [(0, 4)], [(0, 10, "PROD")]),
        ("air travel", [], [(0, 10, "CORP")]),
        ("rowing machine", [], [(0, 14, "PROD")]),
    ]
    lines = (json.dumps({"text": t, "label": [spelt(*s) for s in spans]}) for t, spans, _ in cases)
    gold = write("gold.jsonl", "\n".join(lines))
    guess = write("p.jsonl", "\n".join(json.dumps({"text": t, "label": p}) for t, _, p in cases))

    def scores(*options):
        found = json.loads(run("score", gold, guess, "--json", *options)[1])
        return [found[name] for name in ("ner_precision", "ner_recall", "false_alarms")]

    assert scores() == pytest.approx([100 * 3 / 7, 75, 100])
    assert scores("--unmarked", "prod") == [60, 75, 50]
    assert "has no such type" in run("score", gold, guess, "--unmarked", "PRODUCT")[2]
    assert run("score", guess, guess, "--unmarked", "PROD")[0] == 2


def test_name_is_a_type_like_another_where_the_model_has_it(write):
    scores = score_files(write("gold", "a B-NAME\nb B-NAME\n"), write("p", "a B-NAME\nb B-DAY\n"))
    assert scores.overall["ner_f1"] == 50
