"""The published data sets that can be given by name, and how to find their files."""

import re
from collections.abc import Sequence
from typing import NamedTuple


class Publisher(NamedTuple):
    host: str
    """The name of a public bucket or of a web site. A mirror has it as a bucket."""
    prefix: str
    region: str = ""
    """The bucket's AWS region. Empty for a web site."""


class PublishedFile(NamedTuple):
    saved_as: str
    what: str
    """A description for messages. Empty if the publisher uses the same file name as we do."""
    key: str
    """A pattern for its key in a bucket or archive. On a web site, its exact name."""
    is_needed: bool = True


class Published(NamedTuple):
    name: str
    credit: str
    licence: str
    source: Publisher
    files: tuple[PublishedFile, ...]

    @property
    def origin(self) -> str:
        host, prefix, region = self.source
        return f"{'s3' if region else 'https'}://{host}/{prefix}"


def _word(pattern: str) -> str:
    return f"(?<![a-z])(?:{pattern})(?![a-z])"


def _multiconer(language: str) -> Published:
    files = tuple(
        PublishedFile(
            f"{language}_{split}.conll",
            "",
            rf"(^|/){language}[_-]{split}\.(conll|txt)(\.(gz|bz2|xz))?$",
            is_needed=split != "test",
        )
        for split in ("train", "dev", "test")
    )
    source = Publisher("multiconer", "multiconer2022/", "us-west-2")
    return Published(f"multiconer-{language}", "Malmasi et al. 2022", "CC BY 4.0", source, files)


_GEMNET = Publisher("lowcontext-ner-gaz", "", "us-east-1")
_MSQ, _ORCAS = r"msq|ms.?marco", "orcas"
_NEITHER = f"^(?!.*({_MSQ}|{_ORCAS})).*"
_LOWNER = (
    PublishedFile("train.txt", "LOWNER's train split", _NEITHER + _word("train(ing)?")),
    PublishedFile("dev.txt", "LOWNER's dev split", _NEITHER + _word("dev|valid(ation)?")),
    PublishedFile(
        "lowner-test.txt", "LOWNER's test split", _NEITHER + _word("test"), is_needed=False
    ),
    PublishedFile("msq-ner-test.txt", "MSQ-NER", _MSQ, is_needed=False),
    PublishedFile("orcas-ner-test.txt", "ORCAS-NER", _ORCAS, is_needed=False),
)
_NOISY_TEXT = Publisher("noisy-text.github.io", "2017/files/")
_WNUT17 = tuple(
    PublishedFile(name, "", name)
    for name in ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated")
)
_WIKIGAZ = (
    PublishedFile("wikigaz.tsv", "the paper's gazetteer", r"gaz[^/]*\.(tsv|txt|csv)[^/]*$"),
)
_LANGUAGES = ["bn", "de", "en", "es", "fa", "hi", "ko", "nl", "ru", "tr", "zh", "mix", "multi"]

CORPORA = {
    published.name: published
    for published in (
        *map(_multiconer, _LANGUAGES),
        Published("lowner", "Meng et al. 2021", "CC BY 4.0", _GEMNET, _LOWNER),
        Published("wnut17", "Derczynski et al. 2017", "CC BY 4.0", _NOISY_TEXT, _WNUT17),
    )
}
GAZETTEERS = {"wikigaz": Published("wikigaz", "Meng et al. 2021", "CC BY 4.0", _GEMNET, _WIKIGAZ)}

ARCHIVE = re.compile(r"\.(zip|tgz|tar(\.(gz|bz2|xz))?)$", re.IGNORECASE)

_NOT_DATA = re.compile(
    r"(^|/)(\.[^./]|__macosx)|readme|licen[cs]e|template|\.(html?|md|pdf|json|py|sh|md5|png)$|/$"
)
# Between several files that fit, in this order. The paper's data is uncased, and English.
_PREFERRED = ["lowner|wikigaz", _word("lower|uncased"), _word("en|english"), _word("test")]


def candidates(wanted: PublishedFile, keys: Sequence[str]) -> list[str]:
    """Return the keys that best fit the wanted file. Exactly one means that it was found."""
    found = [
        key
        for key in keys
        if re.search(wanted.key, key.lower())
        and not (_NOT_DATA.search(key.lower()) or ARCHIVE.search(key))
    ]
    # A folder such as `train_dev/` says less than the file's own name.
    found = [key for key in found if re.search(wanted.key, key.lower().split("/")[-1])] or found
    for pattern in _PREFERRED:
        found = [key for key in found if re.search(pattern, key.lower())] or found
    if len({re.sub(r"\.(gz|bz2|xz)$", "", key) for key in found}) == 1:
        return [max(found, key=len)]  # One file, plain and compressed.
    return found
