import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemnet.core.errors import InputError
from gemnet.data import files
from gemnet.data.conll import write_conll
from gemnet.data.formats import read_packed
from gemnet.data.sentence import Sentence, Span
from gemnet.data.stream import read_inputs
from gemnet.data.text import tokenise
from gemnet.evaluation.files import score_files

TEXT, WORDS = "call  New York!", ("call", "New", "York", "!")
TAGS = ["O", "B-LOC", "I-LOC", "O"]
EXPECTED = Sentence(WORDS, (Span(1, 3, "LOC"),))
VALUE = {"start": 6, "end": 14, "text": "New York", "labels": ["LOC"]}


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def annotation(*values, **more):
    return {"result": [{"type": "labels", "value": value} for value in values], **more}


@pytest.mark.parametrize(
    "record",
    [
        {"tokens": WORDS, "ner_tags": TAGS, "pos_tags": [1, 2, 3, 4]},
        {"Words": WORDS, "labels": ["O", "B-LOC", "L-LOC", "O"], "ner_tags": [0, 1, 2, 0]},
        {"text": " ".join(WORDS), "tags": TAGS},
        {"text": TEXT, "label": [[6, 14, "LOC"]], "Comments": []},
        {"data": TEXT, "label": ["a class"], "entities": [[5, 14.0, "LOC"]]},
        {"text": TEXT, "entities": [{"start_offset": 6, "end_offset": 14, "label": "LOC"}]},
        {
            "text": TEXT,
            "tokens": [{"text": "call  New York", "start": 0, "end": 14}],
            "spans": [{"start": 6, "end": 14, "token_start": 0, "label": "LOC"}],
            "answer": "accept",
        },
        {"data": {"q": TEXT}, "annotations": [annotation(), annotation(VALUE, {"choices": []})]},
        {"data": {"text": TEXT, "by": "x"}, "annotations": [annotation(VALUE, ground_truth=1), {}]},
        {"text": TEXT, "own_name": [VALUE], "annotation_id": 1},
        {
            "text": " ".join(WORDS),
            "tokens": WORDS,
            "entities": [{"start": 5, "end": 13, "type": "LOC"}],
        },
    ],
)
def test_every_usual_record_gives_the_same_sentence(write, record):
    forms = lines(record, record), json.dumps([record] * 2), json.dumps([record] * 2, indent=1)
    for text in forms:
        read = read_packed(write("a.txt", text))
        assert (list(read), read.faults) == ([EXPECTED] * 2, {})


def test_records_without_labels_are_left_out_and_those_without_entities_are_not(write):
    kept = [
        {"text": "a", "label": []},
        {"text": "b", "answer": "accept"},
        {"text": "c", "annotation_id": 4},
        {"data": {"text": "d"}, "annotations": [annotation()]},
    ]
    left_out = [
        {"text": TEXT},
        {"text": TEXT, "spans": [], "answer": "reject"},
        {"text": TEXT, "spans": [], "answer": "ignore"},
        {"data": {"text": TEXT}, "annotations": [], "predictions": [annotation(VALUE)]},
        {"data": {"text": TEXT}, "annotations": [annotation(VALUE, was_cancelled=True)]},
    ]
    read = read_packed(write("a.jsonl", lines(*kept, *left_out, {"text": " "})))
    assert list(read) == [Sentence((word,), ()) for word in "abcd"]
    assert read.faults == {"unlabelled_records": (5, "line 5")}


@pytest.mark.parametrize(
    ("text", "marks", "spans", "faults"),
    [
        ("iphone12 case", [[0, 6, "X"]], [(0, 1, "X")], ["widened_spans"]),
        ("a b c", [[0, 1, "X"], [0, 3, "Y"], [2, 5, "Z"]], [(0, 2, "Y")], ["overlapping_spans"]),
        ("a b", [[0, 1, "X"], [0, 2, "X"]], [(0, 1, "X")], []),
        ("ab c", [[2, 3, "X"], [1, 1, "X"]], [], ["blank_spans"]),
        ("😀 new york now", [[3, 11, "X"]], [(1, 3, "X")], []),
        ("😀 new york now", [[2, 10, "X"]], [(1, 3, "X")], []),
        ("a\r\n\r\nnew york now", [[3, 11, "X"]], [(1, 3, "X")], []),
        ("e\u0301e\u0301 new york", [[3, 11, "X"]], [(1, 3, "X")], []),
        ("😀😀 a b", [[5, 6, "X"]], [(3, 4, "X")], ["unsure_offsets"]),
        ("😀😀 a b", [{"start": 5, "end": 6, "label": "X", "text": "a"}], [(2, 3, "X")], []),
    ],
)
def test_spans_that_do_not_sit_on_words(write, text, marks, spans, faults):
    read = read_packed(write("a.jsonl", lines({"text": text, "spans": marks})))
    assert (read[0].words, [*read[0].spans]) == (tokenise(text).words, spans)
    assert list(read.faults) == faults


def test_earlier_records_settle_how_a_doubtful_one_counts(write):
    clear = {"text": "😀 york", "label": [[3, 7, "X"]]}
    read = read_packed(write("a.jsonl", lines(clear, {"text": "😀😀 a b", "label": [[5, 6, "X"]]})))
    assert (read[1].spans, read.faults) == (((2, 3, "X"),), {})


PARTS = st.tuples(st.text("aé😀&\u0301 \n", max_size=4), st.sampled_from([None, "X", "Y"]))


@given(parts=st.lists(PARTS, max_size=5), codec=st.sampled_from(["utf-16-le", "utf-32-le"]))
def test_offsets_in_either_unit_give_the_words_that_were_marked(tmp_path_factory, parts, codec):
    def units(text):
        return len(text.encode(codec)) // len("a".encode(codec))

    text, marks, spans = "😀 ", [], []
    for number, (inner, type_) in enumerate([("", "X"), *parts]):
        part = f"w{number}{inner}z"
        if type_:
            marks.append(
                {"start": units(text), "end": units(text + part), "text": part, "label": type_}
            )
            spans.append(Span(len(tokenise(text).words), len(tokenise(text + part).words), type_))
        text += f"{part} "
    path = tmp_path_factory.getbasetemp() / "units.jsonl"
    path.write_text(lines({"text": text, "spans": marks}))
    assert list(read_packed(path)) == [Sentence(tokenise(text).words, tuple(spans))]


TEXTS = st.text('ab #,"\t\n\0\ufeff\ud83d-', max_size=6)
RECORDS = st.one_of(
    st.fixed_dictionaries({"text": TEXTS}, optional={"label": st.just([])}),
    st.lists(TEXTS, max_size=3).map(lambda words: {"tokens": words, "tags": ["O"] * len(words)}),
)


@given(records=st.lists(RECORDS, max_size=4), size=st.integers(3, 40), as_array=st.booleans())
def test_a_taggers_words_can_be_scored_against_the_file(tmp_path_factory, records, size, as_array):
    records = [*records, {"text": "x", "label": [[0, 1, "X"]]}]
    gold, tagged = (tmp_path_factory.getbasetemp() / name for name in ("gold.json", "tagged.txt"))
    gold.write_text(json.dumps(records) if as_array else lines(*records))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "BLOCK_BYTES", size)
        contents = [own.content for chunk in read_inputs(gold, "utf-8", "auto") for own in chunk]
    assert len(contents) == len(records)
    words = [tokenise(own).words if isinstance(own, str) else own for own in contents]
    write_conll(
        tagged, [*(Sentence(w, ()) for w in words[:-1] if w), (words[-1], [(0, 1, "X")], "")]
    )
    labelled = [own for own, record in zip(words, records, strict=True) if own and len(record) > 1]
    assert [sentence.words for sentence in read_packed(gold)] == labelled
    assert score_files(gold, tagged).overall["ner_f1"] == 100


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"tokens": ["a"], "ner_tags": [3]}', "line 2: the tag 3 is a number"),
        ('{"tokens": ["a"], "tags": ["PER"]}', "line 2: 'PER' is not a tag"),
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "line 2: 2 tokens, but 1 tags"),
        ('{"tokens": ["a"], "spans": [[0, 1, "X"]]}', "line 2: .* characters or words"),
        ('{"text": "a", "label": [[0, 2, "X"]]}', "line 2: .* from 0 to 2 does not lie in 'a'"),
        ('{"text": "a", "label": [[-1, 1, "X"]]}', "line 2: .* does not lie in"),
        ('{"text": "a", "label": [[0, 1, 7]]}', "line 2: .* a number for its label"),
        ('{"text": "a", "label": [[0, NaN, "X"]]}', "line 2: .* is not a span"),
        (lines({"text": f"a {TEXT}", "label": [VALUE]}), "line 2: .* its own text is 'New York'"),
        ('{"text": "a b", "label": [[0, 1], [2, 3, "X"]]}', "line 2: some spans have a type"),
        (
            '{"text": "a", "spans": [{"start": 0, "end": 1, "kind": "X"}]}',
            "line 2: .* is not a span",
        ),
        ('{"body": "a"}', "line 2: a record needs .* 'body'"),
        ('{"text": "a"\n{"text": "b"}\n', "line 2: .* is not a JSON object"),
        ('[{"text": "a"}, {"text": "b"}', "line 2: the array is not closed"),
        ('{"a":' * 5_000, "line 2: .* is not a JSON object"),
        (lines({"text": "a " * 5_001, "label": []}), "line 2: .* limit of 5,000 words"),
    ],
    ids=range(16),
)
def test_a_broken_record_is_named_with_its_line(write, text, message):
    with pytest.raises(InputError, match=rf"a\.jsonl, {message}"):
        read_packed(write("a.jsonl", lines({"text": "a", "label": []}) + text))
