"""`run_command`: running a `gemnet` command from a script that chooses some of its options."""

import json
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any

import typer

from gemnet.cli import main, make_app
from gemnet.config.arms import STUDY_ARMS
from gemnet.tracking.provenance import code_tags

_ONLY_PRINT = {"-h", "--help", "--dry-run"}


def run_command(
    *command: str,
    settings: Mapping[str, object] | None = None,
    vary: Mapping[str, Sequence[object]] | None = None,
    **options: object,
) -> dict[str, Any]:
    """Run a command with the options on this program's command line, and these as their defaults.

    A keyword is an option's name, such as `train_percent` for `--train-percent`, and a list repeats
    the option. `settings` is `--set` and `vary` is `--vary`. Return where the results are, as the
    keywords of `load_results`. The program exits if the command fails, or only prints its help or
    a dry run.

    >>> store = run_command("sweep", "ablation", arm=["none", "moe"], vary={"cgr.dim": [25, 50]})
    >>> load_results(**store).table("ablation")
    """
    typed = sys.argv[1:]
    if options.get("arm") == STUDY_ARMS.get(command[-1]):
        options.pop("arm", None)  # So that --plugin and --unlabelled still add their own arms.
    words = [*typed, *_options(options, typed), *_settings(settings or {}, vary or {}, typed)]
    # The runs record the whole command, so that the report can suggest it whatever the script is.
    program, sys.argv = sys.argv, ["gemnet", *command, *words]
    code_tags.cache_clear()
    try:
        main()
    except SystemExit as end:
        if end.code or _ONLY_PRINT.intersection(words):
            raise
    finally:
        sys.argv = program
    parser: Any = typer.main.get_command(make_app(*command[:1]))
    for name in command:
        parser = parser.commands[name]
    values = parser.make_context(command[-1], words).params
    return {name: values[name] for name in ("out", "tracking_uri") if name in values}


def _options(options: Mapping[str, object], typed: Sequence[str]) -> Iterator[str]:
    """Spell the options that are not among the typed words."""
    given = {word.partition("=")[0] for word in typed}
    for name, value in options.items():
        if (flag := f"--{name.replace('_', '-')}") in given or value is None or value is False:
            continue
        for item in value if isinstance(value, list | tuple | range) else [value]:
            yield from [flag] if item is True else [flag, str(item)]


def _settings(
    settings: Mapping[str, object], vary: Mapping[str, Sequence[object]], typed: Sequence[str]
) -> Iterator[str]:
    """Spell `--set` and `--vary` for the keys that the typed words neither set nor vary."""
    parts = [part.strip() for word in typed for part in word.split("=")]
    given = {key for flag, key in pairwise(parts) if flag in ("--set", "--vary")}
    for flag, keys in (("--set", {k: [v] for k, v in settings.items()}), ("--vary", vary)):
        for key in (key for key in keys if key not in given):
            values = (json.dumps(value, ensure_ascii=False) for value in keys[key])
            yield from (flag, f"{key}={','.join(values)}")
