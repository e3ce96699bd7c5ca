when:
  fine-tune:
    train: {epochs: 3, lr: 2.0e-4}
