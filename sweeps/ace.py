"""Which embeddings are worth concatenating? The MultiCoNER system built on ACE.

    python sweeps/ace.py --data my-corpus/ --gazetteer names.tsv --vectors glove.txt

Each encoder is fine-tuned, and a controller then chooses among the embeddings for a BiLSTM. The
tables are runs/tables/ace*.csv. This script needs the extension `ace`: see docs/ace.md.

To ask your own question, copy this file and change the values below. It takes every option of
`gemnet sweep ace` (see --help), and an option that you type replaces the value here.
"""

import gemnet

# The transformers to fine-tune. With none listed, those of the preset.
ENCODERS: list[str] = []

# Further candidates, which stay frozen, as in ["fasttext=cc.en.300.bin", "elmo=elmo/"].
EMBEDDINGS: list[str] = []

# With none listed, all of them. ["ace"] is the full system alone, and ["brief"] needs no search.
VARIANTS: list[str] = []

# The same for every variant, as in {"ace.episodes": 10}.
SETTINGS: dict[str, object] = {}

if __name__ == "__main__":
    gemnet.run_command(
        "sweep", "ace", encoder=ENCODERS, embedding=EMBEDDINGS, variant=VARIANTS, settings=SETTINGS
    )
