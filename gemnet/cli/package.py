"""`gemnet package`"""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from gemnet.cli.options import ColumnsOption, Encoding
from gemnet.cli.output import results
from gemnet.core.errors import InputError
from gemnet.core.files import require_new_folder, size_in_words
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.data.published import locate_corpus


def package(
    model: Annotated[Path, Argument(help="A folder that train or export saved.")],
    name: Annotated[str, Option(metavar="NAME", help="What Python imports, as shop_tagger.")],
    save: Annotated[Path, Option(metavar="DIR", help="A new folder for the wheel.")],
    version: Annotated[str, Option(metavar="VERSION", help="The wheel's.")] = "1.0",
    int8: Annotated[
        bool, Option("--int8", help="A smaller and faster transformer. It needs --data.")
    ] = False,
    data: Annotated[
        str | None, Option(metavar="DIR", help="The corpus on whose dev the package is scored.")
    ] = None,
    encoding: Encoding = None,
    columns: ColumnsOption = None,
) -> None:
    """Write a wheel that tags without torch, and a Dockerfile that serves it."""
    require_new_folder(save)
    from gemnet.packager.wheel import Release
    from gemnet.review.cases import corpus_for, reader_for
    from gemnet.tagger.saved import open_model

    release, saved, dev = Release.checked(name, version), open_model(model), None
    from gemnet.packager.package import require_packageable, write_package

    require_packageable(model, saved, int8)
    if int8 and not data:
        raise InputError("--int8 changes some tags, so it is scored. Give the corpus as --data.")
    if data:
        read = reader_for(saved, Encodings.parse(encoding).data, Columns.parse(columns))
        dev = corpus_for(saved, locate_corpus(data), read).dev
    made = write_package(save, release, model, saved, int8, dev.sentences if dev else None)
    wheel = save / release.wheel
    for line in (
        f"Wrote {wheel} ({size_in_words(wheel.stat().st_size)}) and a Dockerfile.",
        *([made.dev.describe(made.precision)] if made.dev else []),
        f"Serve it: pip install {shlex.quote(str(wheel))} && python -m {name} serve",
    ):
        results.print(line, soft_wrap=True)
