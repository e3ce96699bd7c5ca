# From the MultiCoNER system built on ACE, and from Wang et al. 2021.
ace: {search: null, episodes: 25, metric: ner_f1, rate: 0.1, momentum: 0.9, discount: 0.5}
when:
  ace:
    augment: {times: 3}
    context: {sentences: 30}
  episodes:
    bilstm: {hidden: 800}
    feedforward: {layers: 0}
    train: {epochs: 70, batch_size: 32, optimizer: sgd, lr: 0.1, schedule: plateau}
