"""The paper's smaller word expert: a BiLSTM over word vectors and a character CNN."""

from torch import Tensor

from gemnet.config.schema import BiLstmSettings, WordSettings
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.dropout import Dropout
from gemnet.model.embedder import WordEmbedder
from gemnet.model.experts.base import WordExpert
from gemnet.model.layers import BiLstm


class BiLstmExpert(WordExpert):
    def __init__(self, settings: BiLstmSettings, words: WordSettings, shape: Shape) -> None:
        super().__init__()
        assert shape.lexicon
        self.width = 2 * settings.hidden
        self.output_dropout = settings.dropout
        self.embedder = WordEmbedder(words, shape.lexicon)
        self.input_dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(self.input_width(words, shape), settings.hidden)

    def input_width(self, words: WordSettings, shape: Shape) -> int:
        """Return the width of what `embed` gives."""
        return self.embedder.width

    def embed(self, batch: Batch) -> Tensor:
        """Return each word's vector, joined with that of its characters: [B, L, width]."""
        return self.embedder(batch.words)

    def forward(self, batch: Batch) -> Tensor:
        return self.lstm(self.input_dropout(self.embed(batch)), batch.mask)
