"""A BiLSTM over word vectors and a character CNN."""

from torch import Tensor

from gemnet.config.schema import BiLstmSettings, WordSettings
from gemnet.model.batch import Batch
from gemnet.model.dropout import Dropout
from gemnet.model.embedder import WordEmbedder
from gemnet.model.experts.base import WordExpert
from gemnet.model.layers import BiLstm
from gemnet.model.shape import Lexicon


class BiLstmExpert(WordExpert):
    def __init__(self, settings: BiLstmSettings, words: WordSettings, lexicon: Lexicon) -> None:
        super().__init__()
        self.width = 2 * settings.hidden
        self.output_dropout = settings.dropout
        self.embedder = WordEmbedder(words, lexicon)
        self.input_dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(self.embedder.width, settings.hidden)

    def forward(self, batch: Batch) -> Tensor:
        return self.lstm(self.input_dropout(self.embedder(batch.words)), batch.mask)
