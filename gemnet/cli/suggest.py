"""`gemnet suggest`: choosing queries from a log for people to label."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from gemnet.cli import options
from gemnet.cli.output import say
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.data.files import Encodings


def suggest(
    model: options.ModelFolder,
    log: Annotated[Path, Argument(help="Queries, one on each line, alone or in a column.")],
    count: Annotated[
        int, Option(metavar="N", min=1, max=100_000, help="How many queries to print.")
    ] = 200,
    purpose: Annotated[
        Literal["dev", "train"],
        Option(
            "--for",
            case_sensitive=False,
            help="dev: a random sample. train: the queries that the model is least sure of.",
        ),
    ] = "dev",
    tool: Annotated[
        Literal["doccano", "label-studio"],
        Option(
            "--format", case_sensitive=False, help="The labelling tool to write the output for."
        ),
    ] = "doccano",
    exclude: Annotated[
        list[Path] | None,
        Option(
            metavar="PATH",
            help="A corpus folder, a labelled file or an earlier output: its texts are not "
            "suggested. Repeatable.",
        ),
    ] = None,
    seed: options.SampleSeed = 1,
    column: options.QueryColumn = None,
    encoding: options.Encoding = None,
    plugin: options.Plugins = None,
) -> None:
    """Pick queries to label, pre-labelled by a model."""
    from gemnet.data.queries import QueryLog
    from gemnet.data.stream import texts_in
    from gemnet.tagger.saved import open_model
    from gemnet.tagger.suggestions import POOL, TOOLS, Suggestion, draw, most_doubtful
    from gemnet.tagger.tagger import Tagger

    encodings, saved = Encodings.parse(encoding), open_model(model)
    load_plugins(plugin or ())
    queries = QueryLog([log], encodings.unlabelled, column)
    known = {words for path in exclude or () for words in texts_in(path, encodings.data)}
    texts = draw(queries.texts(), count if purpose == "dev" else POOL, seed, known)
    if not texts:
        raise InputError(f"{log}: --exclude leaves none of its queries. Give a newer log.")
    tagged = list(map(Suggestion, texts, Tagger(model, saved, None, None).tag_many(texts)))
    chosen = tagged if purpose == "dev" else most_doubtful(tagged, count)
    print(TOOLS[tool](chosen), end="")
    if len(chosen) < count:
        say(f"Warning: {log}: has only {len(chosen):,} distinct queries to suggest.")
    say(
        f"{len(chosen):,} model-labelled queries. Correct them in {tool}, and put its export in "
        f"your corpus folder, with '{purpose}' in its name."
    )
