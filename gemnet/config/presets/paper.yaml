# Tables 14 and 15 (LOWNER column) and appendix C of Meng et al. 2021; the sub-tagger's size is
# from Liu et al. 2019; the last three conditions are from the MultiCoNER system built on ACE, and
# from Wang et al. 2021. docs/settings.md marks the values that no paper gives.
data: {lowercase: true, exclude_domains: [], text_rule: 2}
scoring: {unmarked: [], labels: []}
gazetteer: {oracle: false}
matcher: {overlaps: longest, dropout: 0, max_coverage: 1, loose: false}
coverage: {percent: null, dynamic: false, labels: []}
augment: {times: 1}
context: {sentences: 1, pieces: 510, shuffled: false}
ace: {search: null, episodes: 25, metric: ner_f1, rate: 0.1, momentum: 0.9, discount: 0.5}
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
words: {dim: 50, unknown_rate: 0.1, char_dim: 16, char_filters: 128, char_width: 3}
bilstm: {hidden: 256, dropout: 0.25}
transformer: {max_pieces: 512, train_embeddings: true, dropout: 0.1, compile: false}
cgr: {activation: relu, hidden: 384, dropout: 0.1}
gate: {per_dimension: false}
subtagger: {names: null, max_span: null, hidden: 200, layers: 2, epochs: 3, batch_size: 256, lr: 1.0e-3}
feedforward: {layers: 1, activation: linear}
stage1:
  epochs: 50
  min_updates: 0
  optimizer: adam
  crf_lr: null
  weight_decay: 0.01
  schedule: constant
  warmup: 0.1
train:
  epochs: 50
  min_updates: 0
  head_lr: null
  crf_lr: null
  weight_decay: 0.01
  warmup: 0.1
  max_grad_norm: 5
  patience: 15
  fraction: 1
  precision: auto
  deterministic: false
when:
  bilstm:
    cgr: {dim: 100}
    feedforward: {dim: 512}
    stage1: {lr: 1.0e-3}
    train: {optimizer: adam, lr: 1.0e-3, schedule: constant, batch_size: 32}
  transformer:
    robust: {queries: 15000, blackout: 0.15, word_loss: 0}
    cgr: {dim: 50}
    feedforward: {dim: 768}
    stage1: {lr: 3.0e-4}
    train: {optimizer: bert_adam, lr: 3.0e-5, schedule: linear, batch_size: 25}
  ace:
    augment: {times: 3}
    context: {sentences: 30}
  fine-tune:
    feedforward: {layers: 0}
    decoder: {transitions: false}
    train: {epochs: 10, batch_size: 1, optimizer: adamw, lr: 5.0e-6}
  episodes:
    bilstm: {hidden: 800}
    feedforward: {layers: 0}
    train: {epochs: 70, batch_size: 32, optimizer: sgd, lr: 0.1, schedule: plateau}
