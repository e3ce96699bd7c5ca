"""The built-in arms, and the encoder kinds and roles that a config's `when` may also name.

An arm is one way of giving the gazetteer to a model. The arm `none` is the baseline.
"""

from gemnet.config.arm import MATCHES, Arm
from gemnet.extensions import merged, offered

_CGR, _GATED = (*MATCHES, "cgr"), (*MATCHES, "cgr", "gate")
PAPER_ARMS = {
    "none": Arm("none", (), "No gazetteer: the baseline"),
    "subtagger": Arm(
        "none", ("gazetteer", "subtagger", "words"), "A second network learns to type the names"
    ),
    "binary": Arm("binary", MATCHES, "Flags the words that match a gazetteer name"),
    "concat": Arm("concat", _CGR, "Appends a BiLSTM's encoding of the matches"),
    "concat-2stage": Arm(
        "concat", (*_CGR, "stage1"), "concat, first trained with a frozen encoder"
    ),
    "moe": Arm("moe", _GATED, "A gate weighs each word against its matches"),
    "moe-2stage": Arm("moe", (*_GATED, "stage1"), "GEMNET: moe, first with a frozen encoder"),
}
"""The rows of the paper's Table 5."""
BASELINE, GEMNET = "none", "moe-2stage"
STUDY_ARMS = {
    "ablation": list(PAPER_ARMS),
    "benchmarks": ["none", GEMNET],
    "coverage": [GEMNET],
    "lists": ["none", GEMNET],
    "low-resource": ["none", GEMNET],
    "search": [GEMNET],
    "transfer": ["none", GEMNET],
}
"""The arms that each sweep trains if it is given no `--arm`."""
CONTROL = "control"
"""The tables' name for an arm that is trained and scored with an empty gazetteer."""
BUILT_IN_ARMS: dict[str, Arm] = PAPER_ARMS | merged("settings", "ARMS")
LOG_ARMS = [name for name, arm in BUILT_IN_ARMS.items() if arm.is_for_log]
FROM_SCRATCH = [name for name, arm in BUILT_IN_ARMS.items() if not arm.starts_from]
ARMS = dict(BUILT_IN_ARMS)
"""The built-in arms and those that the user has registered."""

ENCODER_SECTIONS = {"bilstm": ("bilstm", "words"), "transformer": ("transformer",)}
COMMON_SECTIONS = ("data", "feedforward", "train")
SWITCHED_OFF: dict[str, object] = {
    "augment.times": 1,
    "context.sentences": 1,
    "decoder.transitions": True,
    **merged("settings", "SWITCHED_OFF"),
}
"""The values that turn a section off, which leaves it out of a trial and of its key."""

ROLES: list[str] = [role for roles in offered("settings", "ROLES") for role in roles]
"""The purposes that an extension may give a trial, such as fine-tuning an embedding."""


def reads_word_vectors(encoder: str, arm: str) -> bool:
    """Whether a model reads word vectors. The BiLSTM does, and so does the sub-tagger."""
    return encoder.lower() == "bilstm" or (arm in ARMS and "words" in ARMS[arm].sections)
