"""A gazetteer with aliases, in the runs from before they were read and in today's."""

from support import here, runs_of, sweep_options

from gemnet import Tagger
from gemnet.inputs.spec import InputFile


def test_each_run_has_its_own_key_and_is_exported_with_the_names_it_read(
    demo, write, tmp_path, monkeypatch
):
    for name in ("rebuild", "print_rebuilt", "print_answers"):  # Tables are not the subject here.
        monkeypatch.setattr(f"gemnet.cli.running.{name}", lambda *_, **__: None)
    out, names = tmp_path / "runs", write("g.csv", "name,type,aliases\nZorvuk,PER,Blenta\n")
    options = sweep_options(demo, out, settings=["train.epochs=1", "train.fraction=0.05"])
    for digest, name, more in (
        (lambda path, encoding, *_: InputFile.at(path, encoding), None, []),
        (InputFile.of_names, "Zorvuk", []),
        (InputFile.of_names, "Blenta", ["--gazetteer-columns", "g.csv:name=aliases"]),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(InputFile, "of_names", digest)
            here("sweep", "ablation", *options, "--gazetteer", names, *more)
        here("export", "--out", out, "--save", model := tmp_path / str(name))
        (tagger := Tagger.load(model)).pin_names({"PER": ["blenta"]})
        assert [entity.name for entity in tagger.tag("blenta")] == [name]
    assert len({run.data.tags["gemnet.key"] for run in runs_of(out)}) == 3
