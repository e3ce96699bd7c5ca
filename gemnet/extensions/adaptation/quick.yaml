# docs/robust.md explains each key.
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
when:
  bilstm:
    adapt: {rate: 0.4}
  transformer:
    robust: {queries: 15000, blackout: 0.15, word_loss: 0}
  moe-robust:  # And moe-adapt, which starts from it.
    cgr: {hidden: 128}
    train: {min_epochs: 0}
