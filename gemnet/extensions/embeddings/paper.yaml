# From the MultiCoNER system built on ACE.
when:
  fine-tune:
    feedforward: {layers: 0}
    decoder: {transitions: false}
    train: {epochs: 10, batch_size: 1, optimizer: adamw, lr: 5.0e-6}
