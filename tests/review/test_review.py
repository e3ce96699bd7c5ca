"""`gemnet diff` and `gemnet advise`, against `gemnet tag`, `gemnet score` and seqeval."""

import json
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest
from seqeval.metrics.sequence_labeling import get_entities
from support import here, sweep_options, table

from gemnet import Tagger
from gemnet.data.columns import NO_COLUMNS
from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.review.evidence import dev_from_files
from gemnet.tagger.saved import open_model

HARMFUL = ["cheap zorvuk", "=blenta quux"]
"""Listed as persons, and in dev no entities: three times and once."""


@pytest.fixture(scope="module")
def lab(demo, tmp_path_factory):
    home = tmp_path_factory.mktemp("review")
    data, out, model = shutil.copytree(demo, home / "shop"), home / "runs", home / "model"
    with (data / "demo-names.tsv").open("a") as names:
        names.writelines(f"{name}\tPER\n" for name in HARMFUL)
    often, once = HARMFUL
    empty = [f"{often} news", f"{often} wiki", f"{often} photos", f"{once} news"]
    dev = read_conll(data / "dev.txt")[100:] + [Sentence(tuple(t.split()), ()) for t in empty]
    write_conll(data / "dev.txt", dev)
    write_conll(data / "test.txt", read_conll(data / "test.txt")[200::3])
    settings = ["train.fraction=0.5"]
    here("sweep", "ablation", *sweep_options(data, out, arms=["none", "binary"], settings=settings))
    here("export", "--out", out, "--save", model)
    lines = (data / "demo-names.tsv").read_text().splitlines(keepends=True)
    (home / "half.tsv").write_text("".join(lines[::2]))
    return SimpleNamespace(data=data, out=out, model=model, half=home / "half.tsv", dev=dev)


def test_diff_counts_what_tag_and_score_give_and_fails_on_a_loss(lab, run, write):
    gold, sides, f1s = read_conll(test := lab.data / "test.txt"), [], []
    for names in ([], ["--gazetteer", lab.half]):
        tagged = write("tagged", run("tag", lab.model, test, "--format", "conll", *names)[1])
        sides.append([sentence.spans for sentence in read_conll(tagged)])
        f1s.append(json.loads(run("score", test, tagged, "--json")[1])["ner_f1"])
    rows = [(s, old, new) for s, old, new in zip(gold, *sides, strict=True) if old != new]

    status, out, _ = run("diff", lab.model, test, "--gazetteer", lab.half, "--json")
    found = json.loads(out)
    assert status == 1 and not found["passed"] and "--max-loss is 0" in found["faults"][0]
    assert [change["text"] for change in found["changes"]] == [" ".join(s.words) for s, *_ in rows]
    assert found["broken"] == sum(old == s.spans for s, old, _ in rows) > 5
    assert found["fixed"] == sum(new == s.spans for s, _, new in rows)
    assert [found["f1_before"], found["f1_after"]] == pytest.approx(f1s)
    assert found["gain_low"] < f1s[1] - f1s[0] < found["gain_high"] < 0

    words = ["diff", lab.model, test, "--gazetteer", lab.half, "--max-loss", 100, "--max-broken"]
    status, out, _ = run(*words, found["broken"])
    assert status == 0 and out.endswith("Passed.\n") and out.count(", broken: ") == found["broken"]
    assert run(*words, found["broken"] - 1)[0] == 1


def test_diff_takes_another_model_and_texts_with_no_labels(lab, run, write, tmp_path):
    other = Tagger.load(lab.model)
    other.remove_names(HARMFUL[:1])
    other.add_names({"PER": [{"name": HARMFUL[1], "id": "p7"}]})
    other.save(tmp_path / "other")
    texts = [f"{HARMFUL[0]} news", "", "how old is it", f"{HARMFUL[1]} news"]
    records = "".join(f"{json.dumps({'text': text})}\n" for text in texts)
    for file in (write("log.txt", "\n".join(texts)), write("log.jsonl", records)):
        status, out, _ = run("diff", lab.model, file, "--against", "other")
        assert status == 0 and out.startswith(f"line 1: {texts[0]}\n  - {HARMFUL[0]} (PER)\n")
        assert "line 3" not in out and "of 3 texts changed.\n" in out
    assert run("diff", lab.model, file, "--against", "other", "--max-changed", 10)[0] == 1
    assert run("diff", lab.model, file, "--against", lab.model, "--max-changed", 0)[0] == 0


def test_diff_adds_a_files_ids_and_keeps_its_lines_beside_an_invisible_text(lab, run, write):
    records = [{"text": text, "spans": []} for text in ("\u200b", f"{HARMFUL[0]} news")]
    file = write("gold.jsonl", "\n".join(map(json.dumps, records)))
    added = write("new.csv", f"id,name,type\np7,{HARMFUL[0]},PER\n")
    (change,) = json.loads(run("diff", lab.model, file, "--add", added, "--json")[1])["changes"]
    assert (change["line"], change["gained"][0]["ids"]) == (2, ["p7"])


def test_diff_scores_raw_text_spans_with_no_type_and_texts_with_no_entity(lab, run, write):
    name, remove = HARMFUL[0], write("remove.json", json.dumps({"PER": HARMFUL[:1]}))
    for type_ in (["per"], []):
        record = {"text": f"{name}  news", "spans": [[0, len(name), *type_]]}
        file = write("gold.jsonl", json.dumps(record))
        status, out, _ = run("diff", lab.model, file, "--remove", remove, "--json")
        assert (status, json.loads(out)["f1_before"], json.loads(out)["broken"]) == (1, 100, 1)
    file = write("empty.jsonl", json.dumps({"text": f"{name} news", "spans": []}))
    status, out, _ = run("diff", lab.model, file, "--remove", remove)
    assert status == 0 and "line 1, " in out


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("diff MODEL log.txt", "nothing to compare"),
        ("diff MODEL blank.txt --against MODEL", "holds no text"),
        ("diff MODEL log.txt --against MODEL --max-loss 1", "has no labelled entities"),
        ("diff MODEL log.txt --against MODEL --max-loss nan", "Invalid value for '--max-loss'"),
        ("diff MODEL other.conll --against MODEL", "has the types SONG, but the model finds"),
        ("diff MODEL faulty.jsonl --against MODEL", "faulty.jsonl, line 1"),
        ("diff MODEL log.txt --add songs.json", "songs.json: unknown gazetteer type 'SONG'"),
        ("advise MODEL", "Give its corpus as --data"),
        ("advise MODEL --data my-test.conll", "is named as test data"),
        ("advise MODEL --data saved/test", "is named as test data"),
        ("advise MODEL --data other.conll", "has the types SONG"),
        ("advise MODEL --save log.txt", "exists already"),
    ],
)
def test_bad_input_gets_one_message(lab, run, write, words, message):
    write("log.txt", "a query\n"), write("blank.txt", " \n\n")
    write("other.conll", "a B-SONG\nb O\n"), write("my-test.conll", "a B-PER\nb O\n")
    write("faulty.jsonl", '{"tokens": ["a", "b"], "tags": ["B-PER"]}\n')
    write("songs.json", '{"SONG": ["a"]}'), write("saved/test/data-0.arrow", "")
    status, _, err = run(*(lab.model if word == "MODEL" else word for word in words.split()))
    assert status == 2 and message in err


def errors(tagger, sentences):
    def entities(spans, words):
        return set(get_entities(to_tags(spans, len(words))))

    tagged = tagger.tag_many([sentence.words for sentence in sentences])
    found = ([Span(e.start_word, e.end_word, e.type) for e in of] for of in tagged)
    pairs = zip(sentences, found, strict=True)
    return sum(len(entities(s.spans, s.words) ^ entities(of, s.words)) for s, of in pairs)


def test_advice_ranks_names_by_their_harm_and_its_files_can_be_followed(lab, run, tmp_path):
    status, out, _ = run("advise", lab.model, "--out", lab.out, "--save", "advice")
    rows = pd.read_csv(tmp_path / "advice/advice.csv")
    harmful, lacking = (rows[rows["action"] == action] for action in ("remove", "add"))
    assert status == 0 and HARMFUL[0] in out
    assert harmful.iloc[0][["name", "type", "dev_count"]].tolist() == [HARMFUL[0], "PER", 3]
    assert harmful["dev_errors_mended"].is_monotonic_decreasing
    assert (harmful["dev_count"] > 1).all() and Tagger.load(lab.model).tag(f"{HARMFUL[1]} news")

    before = errors(Tagger.load(lab.model), lab.dev)
    for row in (harmful.iloc[0], lacking.iloc[0]):
        tagger = Tagger.load(lab.model)
        getattr(tagger, f"{row['action']}_names")({row["type"]: [row["name"]]})
        assert before - errors(tagger, lab.dev) == row["dev_errors_mended"]

    listed = read_gazetteer([lab.data / "demo-names.tsv"])
    gold = {(" ".join(s.words[a:b]), type_) for s in lab.dev for a, b, type_ in s.spans}
    added = {(name, type_) for name, type_ in lacking[["name", "type"]].values}
    assert added <= gold and not any(name in listed[type_] for name, type_ in added)

    tagger = Tagger.load(lab.model, [lab.data / "demo-names.tsv", tmp_path / "advice/add.json"])
    tagger.remove_names(json.loads((tmp_path / "advice/remove.json").read_text()))
    assert errors(tagger, lab.dev) < before - 5
    check = out.splitlines()[-1].replace("FILE", str(lab.data / "dev.txt")).split()[1:]
    found = json.loads(run(*check, "--json")[1])
    assert f"from {found['f1_before']:.1f} to {found['f1_after']:.1f}" in out


def test_a_log_adds_frequent_names_but_never_through_a_test_text(lab, run, write, tmp_path):
    tagger, test = Tagger.load(lab.model), read_conll(lab.data / "test.txt")
    texts = [" ".join(sentence.words) for sentence in test]
    sure = {
        text: entity
        for text, entities in zip(texts, tagger.tag_many(texts), strict=True)
        for entity in entities
        if not entity.in_gazetteer
    }
    tested, first, second, rare = sorted(sure, key=lambda text: -sure[text].confidence)[:4]
    data = shutil.copytree(lab.data, tmp_path / "shop")
    write_conll(data / "test.txt", [test[texts.index(tested)]])
    log = write("log.txt", "\n".join([tested] * 9 + [second] * 2 + [first] * 5 + [rare]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gemnet.review.advice.CONFIDENCE", sure[rare].confidence - 0.001)
        _, _, err = run("advise", lab.model, "--data", data, "--unlabelled", log, "--save", "a")
    rows = pd.read_csv(tmp_path / "a/advice.csv").query("log_count > 0")
    assert "Left out: 1 of the log's queries" in err
    assert rows[["name", "log_count"]].values.tolist() == [
        [sure[first].text, 5],
        [sure[second].text, 2],
    ]


def test_dev_is_cut_by_the_models_rule_and_holds_no_record_of_test(lab, write):
    parts = {"train": "[PER : a]", "dev": "[PER : 王伟]", "test": "[PER : c]"}
    records = (json.dumps({"partition": name, "annot_utt": text}) for name, text in parts.items())
    path, model = write("all.jsonl", "\n".join(records)), open_model(lab.model)
    for version, words in (1, ("王伟",)), (2, ("王", "伟")):
        data = model.config.data.model_copy(update={"text_rule": version})
        model = model.model_copy(update={"config": model.config.model_copy(update={"data": data})})
        evidence = dev_from_files(path, "utf-8", NO_COLUMNS, model)
        assert [case.text for case in evidence.dev] == [words] and evidence.test_texts == {"c"}


def test_the_report_finds_suspects_in_devs_predictions_alone(lab, run):
    rows = table(lab.out, "advice")
    gold = {" ".join(s.words[a:b]) for s in lab.dev for a, b, _ in s.spans}
    listed = {n for names in read_gazetteer([lab.data / "demo-names.tsv"]).values() for n in names}
    removed, added = (set(rows[rows["action"] == action]["name"]) for action in ("remove", "add"))
    assert HARMFUL[0] in removed and not removed & gold
    assert (rows.query("action == 'remove'")["dev_errors"] > 1).all()
    assert added and added <= gold - listed
    assert run("report", "--out", lab.out)[0] == 0
    page = (lab.out / "report.html").read_text().partition("Names to add or remove")[2]
    assert HARMFUL[0] in page.partition("</details>")[0]


def test_advice_borrows_no_other_labels_type_and_joins_loose_spellings(demo, run, write, tmp_path):
    """One place is listed as a person, which does not make the persons a list of places."""
    dev = read_conll(demo / "dev.txt")
    place = next(" ".join(s.words[a:b]) for s in dev for a, b, type_ in s.spans if type_ == "LOC")
    options = ["--gazetteer", write("names.tsv", f"{place}\tPER\nWham!\tPER\n")]
    options += ["--arm", "binary"]
    options += ["--set", "train.epochs=1", "--set", "train.min_updates=1", "--threads", 1]
    options += ["--set", "train.fraction=0.1", "--set", "bilstm.hidden=8"]
    options += ["--set", "train.lr=3e-3", "--set", "train.batch_size=32"]
    options += ["--set", "matcher.loose=true"]
    assert run("train", "--data", demo, *options, "--save", "model")[0] == 0
    twice = [Sentence(("ask", word, "now"), (Span(1, 2, "PER"),)) for word in ("zo-é", "zoe")]
    dev = [s for s in dev if place in " ".join(s.words)] + dev[:20] + twice
    dev += [Sentence(("ask", "wham", "!"), (Span(1, 3, "PER"),))]
    write_conll(tmp_path / "some.txt", dev)
    assert run("advise", "model", "--data", "some.txt", "--save", "advice")[0] == 0
    added = json.loads((tmp_path / "advice/add.json").read_text())
    persons = {" ".join(s.words[a:b]) for s in dev for a, b, type_ in s.spans if type_ == "PER"}
    assert list(added) == ["PER"] and set(added["PER"]) <= persons - {"wham !"}
    rows = pd.read_csv(tmp_path / "advice/advice.csv").query("name.str.startswith('zo')")
    assert rows[["name", "dev_count"]].values.tolist() == [["zo-é", 2]]
