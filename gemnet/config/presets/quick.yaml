# Sized for a CPU. docs/settings.md explains each key.
data: {lowercase: true, exclude_domains: [], text_rule: 2}
scoring: {unmarked: [], labels: []}
gazetteer: {oracle: false}
matcher: {overlaps: longest, dropout: 0, max_coverage: 0.65, loose: false}
coverage: {percent: null, dynamic: false, labels: []}
augment: {times: 1}
context: {sentences: 1, pieces: 510, shuffled: false}
ace: {search: null, episodes: 10, metric: ner_f1, rate: 0.1, momentum: 0.9, discount: 0.5}
robust:
  partial: true
  glance: 32
  queries: 30000
  listed: 0.7
  cropped: 0.15
  random: 0.25
  hidden: 0.6
  blackout: 0.25
  word_loss: 1
adapt:
  epochs: 1
  batch_size: 64
  rate: 0.5
  queries: 30000
  empty: true
  listed_word: 0.55
  listed_phrase: 0.35
  unlisted: 0.75
  outside: 0.9
  hidden: 0.6
  confidence: 0.8
decoder: {transitions: true}
words: {dim: 50, unknown_rate: 0.1, char_dim: 16, char_filters: 64, char_width: 3}
bilstm: {hidden: 128, dropout: 0.25}
transformer: {max_pieces: 512, train_embeddings: false, dropout: 0.1, compile: false}
cgr: {dim: 50, activation: relu, hidden: 128, dropout: 0.1}
gate: {per_dimension: false}
subtagger: {names: 50000, max_span: 8, hidden: 64, layers: 1, epochs: 3, batch_size: 256, lr: 3.0e-3}
feedforward: {layers: 1, dim: 256, activation: linear}
stage1:
  epochs: 1
  min_updates: 100
  optimizer: adamw
  lr: 3.0e-3
  crf_lr: 2.0e-2
  weight_decay: 0.01
  schedule: linear
  warmup: 0.05
train:
  epochs: auto
  optimizer: adamw
  weight_decay: 0.01
  schedule: linear
  warmup: 0.05
  max_grad_norm: 5
  patience: 15
  fraction: 1
  precision: auto
  deterministic: false
when:
  bilstm:
    adapt: {rate: 0.2}
    train: {lr: 8.0e-3, head_lr: null, crf_lr: 8.0e-2, batch_size: auto, min_updates: 500}
  transformer:
    robust: {queries: 15000, blackout: 0.15, word_loss: 0}
    train: {lr: 2.0e-4, head_lr: 1.0e-3, crf_lr: 2.0e-2, batch_size: 32, min_updates: 250}
  ace:
    augment: {times: 3}
    context: {sentences: 30}
    adapt: {rate: 0.5}
    train: {lr: 3.0e-3, crf_lr: 2.0e-2, batch_size: 32}
  fine-tune:
    train: {epochs: 3, lr: 2.0e-4}
  episodes:
    train: {epochs: 1, min_updates: 100}
