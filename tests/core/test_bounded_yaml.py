import pytest
import yaml

from gemnet.core.bounded_yaml import parse_yaml

NINE_FOLD = ["&a0 [x]", *(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(10))]
CHAINED = ["&a0 [x]", *(f"&a{n + 1} [*a{n}]" for n in range(60))]
MERGED = ["&a0 {x: 1}", *(f"&a{n + 1} {{<<: [{', '.join([f'*a{n}'] * 9)}]}}" for n in range(10))]


def test_within_the_limits_it_is_pyyamls_reading():
    text = "a: &a {x: 1, y: [no, 1.5, ~, 0x1f]}\nb: {<<: *a, x: 2}\nc: *a\n"
    assert parse_yaml(text, "f") == yaml.safe_load(text)
    assert parse_yaml("a: [no, 1.10]", "f", as_text=True) == {"a": ["no", "1.10"]}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("[" * 1_000, "nesting passes the limit of 50"),
        ("{a: " * 1_000, "nesting passes the limit of 50"),
        ("&a [*a]", "nesting passes the limit of 50"),
        (f"[{', '.join(CHAINED)}]", "nesting passes the limit of 50"),
        (f"[{', '.join(NINE_FOLD)}]", "aliases pass the limit"),
        (f"[{', '.join(MERGED)}]", "aliases pass the limit"),
        ("!!int a", "YAML"),
        ("!!bool a", "YAML"),
        ("!!python/name:os.getcwd", "YAML"),
    ],
    ids=range(9),
)
def test_a_file_and_an_option_get_one_short_line(run, write, value, message):
    corpus, config = write("a.txt", "a O\n"), write("c.yaml", f"train:\n  lr: {value}\n")
    for option in (["--config", config], ["--set", f"train.lr={value}"]):
        status, _, said = run("check", corpus, *option)
        assert (status, said.count("\n")) == (2, 1)
        assert message in said
        assert len(said) < 400
