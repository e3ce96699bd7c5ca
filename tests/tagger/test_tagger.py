"""`gemnet train`, and the saved model in Python and through `gemnet tag`."""

import json
import pickle
import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import cache
from itertools import product

import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import FEW_QUERIES, SMALL, command, repeated

from gemnet import Candidate, InputError, Tagger
from gemnet.cli import make_app
from gemnet.config.arms import FROM_SCRATCH
from gemnet.data.conll import read_conll
from gemnet.data.sentence import Span
from gemnet.evaluation.scores import score

NEW_NAME = "zorvuk blenta"


@pytest.fixture(scope="module")
def train(demo, tiny_bert, tmp_path_factory):
    home = tmp_path_factory.mktemp("models")
    data = shutil.copytree(demo, home / "<b>data")
    words = sorted({word for sentence in read_conll(demo / "test.txt") for word in sentence.words})
    rows = torch.randn(len(words), 4, generator=torch.Generator().manual_seed(0)).tolist()
    lines = (f"{word} {' '.join(map(str, row))}\n" for word, row in zip(words, rows, strict=True))
    (home / "vectors.txt").write_text("".join(lines))

    @cache
    def saved(encoder, arm, *settings, input_schema=False):
        """Its inputs are gone by the time that it is loaded."""
        folder = tmp_path_factory.mktemp("model")
        inputs = shutil.copytree(tiny_bert, folder / "inputs")
        options = ["--data", data, "--arm", arm, "--threads", 1, "--out", home / "runs"]
        options += ["--gazetteer", shutil.copy(demo / "demo-names.tsv", inputs)]
        options += ["--encoder", inputs if encoder == "bert" else "bilstm"]
        options += ["--vectors", shutil.copy(home / "vectors.txt", inputs)] * (encoder != "bilstm")
        options += repeated(
            "--set", [*SMALL, *FEW_QUERIES, "train.head_lr=0.02", "train.fraction=0.5", *settings]
        )
        options += ["--save", folder / "new", *["--input-schema"] * input_schema]
        with redirect_stdout(None):
            make_app()(["train", *map(str, options)], standalone_mode=False)
        shutil.rmtree(inputs)
        return (folder / "new").rename(folder / "moved é")

    return saved


@pytest.fixture(scope="module")
def model(train):
    return train("bilstm", "moe", "train.fraction=1")


@pytest.fixture
def tagger(model):
    return Tagger.load(model)


def document(folder):
    return json.loads((folder / "gemnet.json").read_text())


def spans(entities):
    return [(entity.start_word, entity.end_word, entity.type) for entity in entities]


def found(tagger, text=f"{NEW_NAME} news", **options):
    return [
        (entity.text, entity.type, entity.in_gazetteer) for entity in tagger.tag(text, **options)
    ]


@pytest.mark.parametrize(
    "choice",
    [
        *(("bilstm", arm) for arm in FROM_SCRATCH),
        ("vectors", "moe", "data.lowercase=false", "matcher.overlaps=all"),
        ("bilstm", "moe", "coverage.percent=90"),
        ("bert", "subtagger"),
        ("bert", "moe-2stage", "transformer.max_pieces=16"),
    ],
    ids=" ".join,
)
def test_a_saved_model_gives_its_trainings_scores_alone_or_in_a_batch(
    train, demo, run, write, choice
):
    folder = train(*choice)
    status, out, _ = run("tag", folder, demo / "test.txt", "--format", "conll")
    scored = run("score", demo / "test.txt", write("tagged", out), "--json")
    stored = document(folder)["origin"]["scores"]["test with shared"]
    assert status == 0 and json.loads(scored[1])["ner_f1"] == stored["ner_f1"] > 0
    card = (folder / "README.md").read_text()
    assert f"| {stored['ner_f1']:.2f} |" in card and "for \\<b\\>data" in card
    assert ("Scores (oracle)" in card) == ("coverage.percent=90" in choice)

    tagger, texts = Tagger.load(folder), [s.words for s in read_conll(demo / "test.txt")[::40]]
    for text, together in zip(texts, tagger.tag_many(texts), strict=True):
        alone = tagger.tag(" ".join(text))
        assert spans(alone) == spans(together)
        chances = [entity.confidence for entity in together]
        assert [entity.confidence for entity in alone] == pytest.approx(chances, abs=1e-3)
    assert len(tagger.tag_many(["", " \t", [], "\u200b", "\ud83d [SEP]"])) == 5


def test_a_missed_name_is_found_once_it_is_added_and_missed_again_once_removed(tagger, tmp_path):
    missed = found(tagger)
    assert not any(known for _, _, known in missed)
    for type_ in set(tagger.labels) - {own for _, own, _ in missed}:
        hit = [(NEW_NAME, type_, True)]
        assert found(tagger, extra_names={type_: [NEW_NAME]}) == hit and found(tagger) == missed
        tagger.add_names({type_.lower(): NEW_NAME.title()})
        assert found(tagger) == hit
        tagger.remove_names([NEW_NAME])
        assert found(tagger) == missed


def test_names_are_swapped_and_saved(tagger, model, demo, write, run, tmp_path):
    old = next(
        e for s in read_conll(demo / "dev.txt") for e in tagger.tag(s.words) if e.in_gazetteer
    )
    tagger.add_names({"CORP": [NEW_NAME]})
    tagger.remove_names(old.text)
    tagger.save(tmp_path / "changed")
    today = write("today.csv", f"Name;Type\n{NEW_NAME};corp\n")
    tagger.set_gazetteer({"CORP": [NEW_NAME]})
    for changed in (tagger, Tagger.load(tmp_path / "changed"), Tagger.load(model, today)):
        assert found(changed) == [(NEW_NAME, "CORP", True)]
        assert not any(entity.in_gazetteer for entity in changed.tag(f"{old.text} news"))
    assert "names have changed" in (tmp_path / "changed/README.md").read_text()
    _, out, _ = run("tag", model, write("q.txt", f"{NEW_NAME} news\n"), "--gazetteer", today)
    assert [entity["type"] for entity in json.loads(out)["entities"]] == ["CORP"]
    tagger.set_gazetteer({})
    assert not any(known for _, _, known in found(tagger))


def test_an_entity_has_the_ids_of_its_own_type(tagger, model, write, run, tmp_path):
    def identified(tagger, **options):
        return [(e.type, e.ids, e.name) for e in tagger.tag(f"{NEW_NAME} news", **options)]

    rows = f"id,name,type,aliases,popularity\nc1,{NEW_NAME},corp,,1\nc2,ZB Ltd,corp,{NEW_NAME},9\n"
    catalogue, hit = write("ids.csv", rows), [("CORP", ("c2", "c1"), "ZB Ltd")]
    assert {ids for _, ids, _ in identified(tagger)} <= {()}
    assert identified(tagger, extra_names={"CORP": [{"name": NEW_NAME, "id": 5}]})[0][1] == ("5",)
    _, out, _ = run("tag", model, write("q.txt", f"{NEW_NAME} news\n"), "--gazetteer", catalogue)
    assert [(e["ids"], e["name"]) for e in json.loads(out)["entities"]] == [
        (["c2", "c1"], "ZB Ltd")
    ]
    tagger.add_names({"CORP": pd.read_csv(catalogue).to_dict("records")})
    tagger.save(tmp_path / "saved")
    assert identified(tagger) == identified(Tagger.load(tmp_path / "saved")) == hit

    entries = {type_: [{"name": NEW_NAME, "id": type_}] for type_ in tagger.labels[:2]}
    tagger.set_gazetteer(entries)
    ((type_, ids, _),) = identified(tagger)
    assert ids == (type_,)


def test_replacing_the_names_warns_of_each_type_that_is_left_empty(
    tagger, model, run, write, caplog
):
    tagger.set_gazetteer({type_: ["a"] for type_ in tagger.gazetteer_types})
    assert not caplog.text
    tagger.set_gazetteer({type_: ["a"] for type_ in tagger.gazetteer_types} | {"PER": [" "]})
    assert f"no name of the type PER (it had {document(model)['names']['PER']})," in caplog.text
    today = write("today.csv", "name,type\na,PER\n")
    status, _, err = run("tag", model, write("q.txt", "a\n"), "--gazetteer", today)
    assert status == 0 and err.count("Warning") == 1 and "type CORP" in err and "PER" not in err


def test_pins_overrule_the_model_and_are_saved(tagger, model, run, write, tmp_path):
    tagger.add_names({"CORP": [NEW_NAME]})
    tagger.pin_names({"per": "Zorvuk"})
    assert found(tagger) == [(NEW_NAME, "CORP", True)]
    assert found(tagger, "zorvuk news") == [("zorvuk", "PER", False)]
    tagger.block_names([NEW_NAME])
    assert found(tagger) == [("zorvuk", "PER", False)]
    tagger.pin_names({"LOC": [NEW_NAME]})
    tagger.block_names({"CORP": ["news"]})
    tagger.save(tmp_path / "pinned")
    saved = Tagger.load(tmp_path / "pinned")
    assert found(tagger) == found(saved) == [(NEW_NAME, "LOC", True)]
    assert saved.tag_many(["", "a b c d e f", NEW_NAME])[2][0].confidence == pytest.approx(1)
    assert "pinned or blocked" in (tmp_path / "pinned/README.md").read_text()
    saved.unpin_names([NEW_NAME, "zorvuk", "news"])
    saved.save(tmp_path / "free")
    assert found(saved) == [(NEW_NAME, "CORP", True)] and not (tmp_path / "free/pins.json").exists()

    queries = write("q.txt", f"{NEW_NAME} news\n")
    pins = write("pins.csv", f"name,type\nnews,CW\n{NEW_NAME},O\nzorvuk,O\n")
    _, out, _ = run("tag", tmp_path / "pinned", queries, "--pins", pins)
    assert [(e["text"], e["type"]) for e in json.loads(out)["entities"]] == [("news", "CW")]
    status, _, err = run("tag", model, queries, "--pins", write("bad.csv", "name,type\na,PERS\n"))
    assert status == 2 and "bad.csv" in err and "Did you mean 'PER'" in err


def test_pins_need_no_gazetteer_but_a_chain(train):
    tagger = Tagger.load(train("bilstm", "none"))
    tagger.pin_names({"CW": ["news"]})
    assert found(tagger)[-1] == ("news", "CW", False)
    with pytest.raises(InputError, match="pins cannot mask"):
        Tagger.load(train("bilstm", "subtagger")).block_names(["news"])


@pytest.mark.parametrize(("arm", "reason"), [("subtagger", "retraining"), ("none", "no gazetteer")])
def test_an_arm_that_cannot_take_other_names_says_so(train, demo, arm, reason):
    tagger, names = Tagger.load(train("bilstm", arm)), {"PER": ["ann"]}
    for change in (tagger.add_names, tagger.remove_names, tagger.set_gazetteer):
        with pytest.raises(InputError, match=reason):
            change(names)
    with pytest.raises(InputError, match=reason):
        tagger.tag("ann", names)
    with pytest.raises(InputError, match=reason):
        tagger.set_gazetteer(demo / "demo-names.tsv")


def test_a_bad_call_is_refused_and_changes_nothing(tagger, write):
    before = found(tagger)
    for call, value, message in [
        (tagger.add_names, {"CORP": [NEW_NAME], "PERS": ["x"]}, "Did you mean 'PER'"),
        (tagger.add_names, {"CORP": [NEW_NAME, "x" * 1_001]}, "limit of 1,000 characters"),
        (tagger.add_names, {"CORP": [NEW_NAME, float("nan")]}, "is not text"),
        (tagger.add_names, [NEW_NAME], "by type"),
        (tagger.set_gazetteer, write("g.csv", "name,type\nx,TOY\n"), "g.csv: unknown .* 'TOY'"),
        (tagger.tag, None, "neither a string nor a list of words"),
        (tagger.tag, ["a", ""], "no empty word"),
        (tagger.tag, "a" * 1_000_001, "limit of 1,000,000"),
        (tagger.tag_many, "one text", "For one, use tag"),
        (tagger.tag_many, None, "a list or one column"),
        (tagger.tag_many, pd.DataFrame({"text": ["a"]}), "a list or one column"),
        (tagger.remove_names, None, "by type"),
        (tagger.pin_names, {"CW": [NEW_NAME], "PER": [NEW_NAME.upper()]}, "both CW and PER"),
        (tagger.pin_names, {"CW": [NEW_NAME], "TOY": ["a"]}, "unknown label 'TOY'"),
        (tagger.pin_names, [NEW_NAME], "by label"),
        (tagger.block_names, None, "is not text"),
        (tagger.set_gazetteer, None, "is a path"),
        (tagger.set_gazetteer, write("empty.csv", ""), "empty.csv: holds no names"),
        (tagger.set_gazetteer, write("header.csv", "name,type\n"), "header.csv: holds no names"),
    ]:
        with pytest.raises(InputError, match=message):
            call(value)
    assert found(tagger) == before


def test_offsets_point_into_the_text_as_it_was_given(model):
    tagger, name = Tagger.load(model), "Zorvuk\u00a0 Ble\u0301nta"
    tagger.add_names({"CORP": ["zorvuk blénta"]})
    (entity,) = tagger.tag(f"\t {name}  news")
    assert (entity.start, entity.end, entity.text, entity.in_gazetteer) == (2, 17, name, True)
    (entity,) = tagger.tag(["zorvuk", "blénta", "news"])
    assert (entity.start, entity.end, entity.start_word, entity.end_word) == (0, 13, 0, 2)

    @settings(max_examples=50)
    @given(st.lists(st.text(max_size=6) | st.sampled_from([f" {name} ", "İ", "😀"]), max_size=6))
    def holds(parts):
        end = 0
        for entity in tagger.tag(text := "".join(parts)):
            assert end <= entity.start < (end := entity.end) and 0 < entity.confidence <= 1
            assert text[entity.start : entity.end] == entity.text == entity.text.strip()

    holds()


def test_a_text_longer_than_any_sentence_is_tagged_to_its_end(tagger):
    tagger.add_names({"CORP": [NEW_NAME]})
    part = f"what is the price of {NEW_NAME} ? . . . "  # 11 words, so windows cut it anywhere.
    known = [entity.start for entity in tagger.tag(part * 500) if entity.text == NEW_NAME]
    assert known == [at * len(part) + part.index(NEW_NAME) for at in range(500)]


def test_threads_share_a_tagger(train, demo):
    tagger = Tagger.load(train("bert", "moe-2stage", "transformer.max_pieces=16"))
    texts = [sentence.words for sentence in read_conll(demo / "dev.txt")[:40]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, texts)) == list(map(tagger.tag, texts))


def test_each_line_has_one_result_in_its_place(model, tagger, run, write):
    lines = [f"{NEW_NAME} news", "", "  ", 'say "é\u2028" =1+1', "vitamin b-12"]
    _, out, _ = run("tag", model, write("queries.txt", "\r\n".join(lines)))
    results = list(map(json.loads, out.splitlines()))
    assert [result["text"] for result in results] == lines
    assert [len(r["entities"]) for r in results] == list(map(len, tagger.tag_many(lines)))
    _, out, _ = run("tag", model, write("q.jsonl", '{"id": 7, "text": "news"}\n'))
    assert json.loads(out)["id"] == 7
    status, out, err = run("tag", model, write("long.txt", f"news\n{'a ' * 500_001}\nnews\n"))
    assert (status, out.count("\n")) == (2, 1) and "line 2" in err and "1,000,000" in err


def test_standard_input_is_answered_line_by_line_with_no_ray_or_mlflow(model, tmp_path):
    words = command("tag", model)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": tmp_path}
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen([sys.executable, "-Ximporttime", *words[1:]], stderr=log, **pipes) as tag,
    ):
        for line in (f"{NEW_NAME} news", "", "jackie o"):
            print(line, file=tag.stdin, flush=True)
            assert json.loads(tag.stdout.readline())["text"] == line
    loaded = {line.rpartition(" ")[2] for line in (tmp_path / "log").read_text().splitlines()}
    assert tag.returncode == 0 and loaded & {"torch", "ray", "mlflow", "optuna"} == {"torch"}


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("gemnet.json", lambda old: old.replace(b'"format": 2', b'"format": 3'), "Upgrade gemnet"),
        ("gemnet.json", lambda old: old[:200], "damaged: gemnet.json cannot be read"),
        ("gemnet.json", lambda old: old.replace(b'"hidden": 16', b'"hidden": 9'), "be loaded"),
        ("gemnet.json", None, "has no gemnet.json"),
        ("weights.safetensors", lambda old: old[:-1] + bytes([old[-1] ^ 1]), "is not the file"),
        ("names/keys.marisa", None, "names/keys.marisa is missing"),
        ("names/rows.txt", lambda old: old + b"a\n", "other names go in through --gazetteer"),
    ],
)
def test_a_damaged_or_newer_model_is_refused(model, run, write, tmp_path, name, change, message):
    path = shutil.copytree(model, tmp_path / "model") / name
    path.write_bytes(change(path.read_bytes())) if change else path.unlink()
    status, out, err = run("tag", "model", write("q.txt", "news\n"))
    assert (status, out, err.count("\n")) == (2, "", 1) and message in err


def test_no_folder_is_overwritten_and_a_failed_training_saves_nothing(model, run, tmp_path):
    status, _, err = run("train", "--save", model)
    assert status == 2 and "exists already" in err and not list(tmp_path.iterdir())
    settings = repeated("--set", [*SMALL, "train.lr=1e30"])
    status, _, err = run("train", "--save", "new", "--arm", "none", *settings)
    assert status == 1 and "the loss became" in err and not (tmp_path / "new").exists()


def test_the_registry_takes_it_and_gives_back_the_same_tagger(model, tagger, tmp_path, monkeypatch):
    import mlflow

    uri = f"sqlite:///{tmp_path}/registry.db"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)
    version = mlflow.register_model(str(model), "queries").version
    served = mlflow.pyfunc.load_model(f"models:/queries/{version}")
    (answer,) = served.predict([f"{NEW_NAME} news"], {"extra_names": [f"CORP={NEW_NAME}"]})
    assert [(e["text"], e["type"]) for e in answer["entities"]] == [(NEW_NAME, "CORP")]


def test_mlflows_server_reads_each_form_of_request_with_or_without_a_schema(
    train, model, tmp_path, monkeypatch
):
    import mlflow
    from mlflow.pyfunc.scoring_server import invocations

    monkeypatch.setattr(sys, "path", list(sys.path))
    Tagger.load(train("bilstm", "none", "train.epochs=1", input_schema=True)).save(
        tmp_path / "typed"
    )
    Tagger.load(tmp_path / "typed").save(tmp_path / "untyped", input_schema=False)
    plain, typed, untyped = (
        mlflow.pyfunc.load_model(str(folder))
        for folder in (model, tmp_path / "typed", tmp_path / "untyped")
    )
    assert typed.metadata.get_input_schema().input_names() == ["text"]
    assert plain.metadata.get_input_schema() is untyped.metadata.get_input_schema() is None

    def texts(served, **body):
        schema = served.metadata.get_input_schema()
        answer = invocations(json.dumps(body), "application/json", served, schema).response
        return [one.get("tokens", one["text"]) for one in json.loads(answer)["predictions"]]

    for served, sent in product((plain, typed), ([], ["a b"], ["a b", "", "c"])):
        rows = [{"id": 1, "text": text} for text in sent]
        assert texts(served, inputs=sent) == texts(served, instances=sent) == sent
        assert texts(served, inputs=rows) == texts(served, inputs={"text": sent}) == sent
        if sent or served is plain:  # MLflow misses the schema's column in no records.
            assert texts(served, dataframe_records=rows) == sent
    assert plain.predict([f"{NEW_NAME} news"], {"threshold": 1})[0]["entities"] == []
    words = [["a", "b"], ["c"]]
    assert texts(plain, inputs=[{"q": text} for text in words]) == words
    assert texts(plain, dataframe_records=[{"q": "a\0"}]) == texts(typed, inputs=["a\0"]) == ["a\0"]
    for body, message in [
        ({"inputs": ["a", 1]}, "text 2: '1' is not a string"),
        ({"inputs": words}, "as one string"),
        ({"dataframe_records": [{"q": "a"}]}, "missing inputs"),
    ]:
        with pytest.raises(mlflow.MlflowException, match=message):
            texts(typed, **body)

    tracemalloc.start()
    assert len(texts(typed, inputs=["a" * 200_000, *[""] * 200])) == 201
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 16e6  # An array of them takes 160 MB.


def test_a_model_trained_in_bf16_tags_a_text_alone_as_in_a_batch(
    model, demo, tmp_path, monkeypatch
):
    monkeypatch.setattr("gemnet.model.hardware.cpu_has_bf16", lambda: True)
    folder, saved = shutil.copytree(model, tmp_path / "model"), document(model)
    saved["origin"]["hardware"]["precision"] = "bf16"
    (folder / "gemnet.json").write_text(json.dumps(saved))
    texts = [sentence.words for sentence in read_conll(demo / "test.txt")][:30]
    together = Tagger.load(folder, precision="fp32").tag_many(texts)
    tagger = Tagger.load(folder)
    alone = [entity.confidence for text in texts for entity in tagger.tag(text)]
    assert alone
    assert alone == pytest.approx([e.confidence for found in together for e in found], abs=1e-5)


ZORVUK = {"name": "Zorvuk Blenta", "id": "z1"}


@pytest.fixture
def mistyped(tagger):
    """An entity that is one letter from a listed name, which has another type."""
    label, other = tagger.labels[:2]
    tagger.add_names({other: [ZORVUK]})
    tagger.pin_names({label: ["zorvuk blemta"]})
    return tagger.tag("zorvuk blemta")[0]


def test_a_mistyped_entity_has_no_ids_but_has_a_candidate(tagger, mistyped):
    assert mistyped.ids == ()
    assert mistyped.candidates == [Candidate("Zorvuk Blenta", tagger.labels[1], ("z1",), 1)]


def test_tagging_does_not_build_the_index_for_look_ups(tagger, mistyped):
    assert tagger._names.near is None


def test_an_entity_is_still_plain_data(mistyped):
    assert vars(mistyped) == asdict(mistyped)
    copy = pickle.loads(pickle.dumps(mistyped))
    assert copy == mistyped
    with pytest.raises(InputError, match=r"call tagger\.lookup"):
        _ = copy.candidates


def test_a_look_up_with_a_type_leaves_out_the_other_types(tagger, mistyped):
    assert tagger.lookup(mistyped.text, tagger.labels[1].lower()) == mistyped.candidates
    assert tagger.lookup(mistyped.text, mistyped.type) == []


def test_a_look_up_follows_a_new_gazetteer(tagger, mistyped):
    assert tagger.lookup("zorvuk")
    tagger.set_gazetteer({type_: ["Zorvuk Two"] for type_ in tagger.gazetteer_types[:1]})
    assert [candidate.name for candidate in tagger.lookup("zorvuk")] == ["Zorvuk Two"]


@pytest.mark.parametrize(("words", "message"), [([["a"]], "not text"), (["a", "TOY"], "'TOY'")])
def test_a_bad_look_up_is_explained(tagger, words, message):
    with pytest.raises(InputError, match=message):
        tagger.lookup(*words)


def test_the_command_prints_candidates_when_asked(tagger, model, run, write):
    label = tagger.labels[0]
    names = write("names.csv", f"id,name,type\nz1,Zorvuk Blenta,{label}\n")
    pins = write("pins.csv", f"name,type\nzorvuk,{label}\n")
    options = "--gazetteer", names, "--pins", pins, "--candidates"
    (entity,) = json.loads(run("tag", model, write("q.txt", "zorvuk\n"), *options)[1])["entities"]
    assert entity["candidates"] == [
        {"name": "Zorvuk Blenta", "type": label, "ids": ["z1"], "distance": 1}
    ]


@pytest.fixture(scope="module")
def on_dev(model, demo):
    """Each entity that the model finds in dev, and whether it is right."""
    dev = read_conll(demo / "dev.txt")
    tagged = Tagger.load(model).tag_many(sentence.words for sentence in dev)
    pairs = zip(dev, tagged, strict=True)
    return [(e, spans([e])[0] in gold.spans) for gold, entities in pairs for e in entities]


def test_the_mean_confidence_on_dev_is_the_share_of_right_entities(on_dev):
    gaps = [entity.confidence - is_right for entity, is_right in on_dev]
    assert sum(gaps) / len(gaps) == pytest.approx(0, abs=0.01)


def test_the_card_has_the_precision_and_recall_that_a_threshold_gives(tagger, model, demo):
    dev = read_conll(demo / "dev.txt")
    tagged = tagger.tag_many((sentence.words for sentence in dev), threshold=0.7)
    scores = score(dev, [[Span(*span) for span in spans(own)] for own in tagged]).overall
    cells = f"{sum(map(len, tagged))} | {scores['ner_precision']:.1f} | {scores['ner_recall']:.1f}"
    assert f"| 0.7 | {cells} |" in (model / "README.md").read_text()


def test_a_saved_copy_keeps_the_calibration(tagger, model, tmp_path):
    tagger.save(tmp_path / "copy")
    assert document(tmp_path / "copy")["calibration"] == document(model)["calibration"] is not None


def test_a_pinned_name_passes_every_threshold(tagger, mistyped):
    assert tagger.tag(mistyped.text, threshold=1) == [mistyped]


@pytest.mark.parametrize("threshold", [80, -1, "0.8", None, True, float("nan")])
def test_a_threshold_that_is_no_probability_is_refused(tagger, threshold):
    with pytest.raises(InputError, match="not a number from 0 to 1"):
        tagger.tag("a", threshold=threshold)


def test_the_command_takes_a_threshold(model, on_dev, demo, run):
    _, out, _ = run("tag", model, demo / "dev.txt", "--threshold", 0.7)
    printed = sum(len(json.loads(line)["entities"]) for line in out.splitlines())
    assert printed == sum(entity.confidence >= 0.7 for entity, _ in on_dev) < len(on_dev)


def test_a_model_with_no_gazetteer_refuses_a_look_up(train):
    with pytest.raises(InputError, match="reads no gazetteer"):
        Tagger.load(train("bilstm", "none")).lookup("a")
