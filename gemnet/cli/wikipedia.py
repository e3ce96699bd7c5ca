"""`gemnet corpus wikipedia`"""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from gemnet.cli.gazetteer import Address, KeepWork, interruptible, print_counts
from gemnet.cli.options import Encoding
from gemnet.cli.output import say

app = typer.Typer()


@app.command()
def wikipedia(
    dump: Annotated[
        list[Path], Argument(help="A Wikipedia XML dump, plain or compressed, or all of its parts.")
    ],
    gazetteer: Annotated[
        list[Path],
        Option(
            metavar="FILE",
            help="Types the links, by its title column or else by its names. Repeatable.",
        ),
    ],
    save: Annotated[Path, Option(metavar="DIR", help="A new folder for train, dev and test.")],
    sizes: Annotated[
        str | None,
        Option(
            metavar="TRAIN,DEV,TEST",
            help="Sentences in each. [default: 80%, 10% and 10% of at most 1.4 million]",
        ),
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Of the sample and its splits.")] = 1,
    encoding: Encoding = None,
    address: Address = None,
    keep_work: KeepWork = False,
) -> None:
    """Label sentences by their links, as the paper's LOWNER is."""
    from gemnet.builders.wikipedia import SplitSizes, build_corpus
    from gemnet.builders.work import DumpJob
    from gemnet.data.files import Encodings
    from gemnet.data.published import locate_gazetteer

    first, *further = sorted({part.resolve(): part for part in dump}.values())
    job = DumpJob(first, save, address, keep_work, tuple(further))
    wanted = None if sizes is None else SplitSizes.parse(sizes)
    encodings, paths = Encodings.parse(encoding), list(map(locate_gazetteer, gazetteer))
    with interruptible():
        record = build_corpus(job, paths, seed, wanted, encodings.gazetteer)
    print_counts("In the dump", "pages", record["pages"])
    print_counts("Dropped", "sentences", record["dropped"])
    print_counts("Split", "sentences", record["splits"])
    say(
        f"Wrote {sum(record['splits'].values()):,} of {record['sentences']:,} sentences to {save}. "
        "The gazetteer that typed their links holds their gold entities: "
        "a sweep with it needs --set gazetteer.oracle=true."
    )
