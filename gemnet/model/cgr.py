"""The Contextual Gazetteer Representation (paper, section 4.1)."""

from torch import Tensor, nn

from gemnet.config.schema import CgrSettings
from gemnet.model.dropout import Dropout
from gemnet.model.layers import ACTIVATIONS, BiLstm


class Cgr(nn.Module):
    """A dense layer over each word's matches, then a BiLSTM over the sentence."""

    def __init__(self, gazetteer_tags: int, settings: CgrSettings) -> None:
        super().__init__()
        self.width = 2 * settings.hidden
        self.dense = nn.Linear(gazetteer_tags, settings.dim)
        self.activation = ACTIVATIONS[settings.activation]()
        self.lstm = BiLstm(settings.dim, settings.hidden)
        self.dropout = Dropout(settings.dropout)

    def forward(self, matches: Tensor, mask: Tensor) -> Tensor:
        h_gaz = self.activation(self.dense(matches))  # [B, L, dim]
        return self.dropout(self.lstm(h_gaz, mask))  # [B, L, width]
