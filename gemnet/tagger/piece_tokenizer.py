"""The word-piece tokenizer of a packaged model, which does not need the transformers library."""

import json
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

TOKENIZER, FACTS = "tokenizer.json", "pieces.json"


class PieceTokenizer:
    """A stand-in for a transformers tokenizer, with only what the input `Pieces` calls."""

    def __init__(self, folder: Path) -> None:
        """Load what `write_tokenizer` saved."""
        facts = json.loads((folder / FACTS).read_bytes())
        self.unk_token_id, self.pad_token_id = facts["unknown"], facts["padding"]
        self.limit: int = facts["limit"]
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # The word "[SEP]" is text.

    def __call__(
        self,
        words: list[Any],
        is_split_into_words: bool,
        add_special_tokens: bool = True,
        return_special_tokens_mask: bool = False,
    ) -> dict[str, Any]:
        """Encode one sentence if the special-token mask is asked for, else a list of sentences."""
        encode, options = self._tokenizer.encode, (None, is_split_into_words, add_special_tokens)
        if return_special_tokens_mask:
            encoded = encode(words, *options)
            return {"input_ids": encoded.ids, "special_tokens_mask": encoded.special_tokens_mask}
        return {"input_ids": [encode(sentence, *options).ids for sentence in words]}


def write_tokenizer(folder: Path, tokenizer: Any, limit: int) -> None:
    """Save a transformers tokenizer, with `limit`, the most pieces that its encoder reads."""
    (folder / TOKENIZER).write_text(tokenizer.backend_tokenizer.to_str(), encoding="utf-8")
    facts = {"unknown": tokenizer.unk_token_id, "padding": tokenizer.pad_token_id, "limit": limit}
    (folder / FACTS).write_text(json.dumps(facts))
