"""Tables that describe the corpora and gazetteers (the paper's Tables 2 and 13) and coverage."""

from collections.abc import Iterable

import pandas as pd

from gemnet.report.paper import paper_sizes
from gemnet.tracking.profile import Profile


def statistics_tables(profiles: Iterable[Profile]) -> dict[str, pd.DataFrame]:
    corpus, gazetteer, coverage = [], [], []
    for profile in sorted(profiles, key=lambda profile: profile.data):
        listing = {"gazetteer": profile.gazetteer, "oracle": profile.oracle}
        held = {"train": profile.train_coverage} | profile.coverage
        for name, size in [("train", profile.train), *profile.sets.items()]:
            place = {"data": profile.data, "settings": profile.settings, "set": name}
            corpus.append(
                place
                | {name: getattr(size, name) for name in ("sentences", "tokens", "mentions")}
                | {"entities": size.entities, "length_mean": round(size.length_mean, 2)}
                | {"length_std": round(size.length_std, 2)}
                | {f"entities/{type_}": count for type_, count in size.by_type.items()}
            )
            if found := held.get(name):
                typed = round(found.typed, 4) if profile.is_typed else None
                shares = {"typed_coverage": typed, "untyped_coverage": round(found.untyped, 4)}
                coverage.append(listing | place | shares)
        corpus += [{"data": profile.data} | row for row in paper_sizes(profile)]
        gazetteer += [
            listing
            | {"type": type_, "entries": of_type.entries, "examples": "; ".join(of_type.examples)}
            for type_, of_type in profile.types.items()
        ]
    tables = {"corpus": corpus, "gazetteer": gazetteer, "gazetteer_coverage": coverage}
    return {n: pd.DataFrame(rows).drop_duplicates().convert_dtypes() for n, rows in tables.items()}
