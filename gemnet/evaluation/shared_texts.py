"""The note that goes beside a test score when train holds some of the test texts."""

from collections.abc import Mapping

from gemnet.data.corpus import WITH_SHARED


def is_memorised(shared: int, sentences: Mapping[str, int]) -> bool:
    """Whether train holds every test text that has an entity. `sentences` are counts by set."""
    return bool(shared) and not any(name.endswith(WITH_SHARED) for name in sentences)


def shared_note(shared: int, sentences: Mapping[str, int]) -> str:
    """Say how many test texts were shared, and which score counts them. Empty if none were."""
    if is_memorised(shared, sentences):
        return (
            f"{shared:,} test texts are also in train, and no other has an entity. So the test "
            "score shows only what the model remembers."
        )
    return "".join(
        f"{shared:,} of the {count:,} test texts are also in train, so the test score leaves them "
        f"out. The set '{name}' counts them."
        for name, count in sentences.items()
        if name.endswith(WITH_SHARED)
    )
