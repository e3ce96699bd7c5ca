# The search ranges of Meng et al. 2021: Table 14 (BiLSTM) and Table 15 (BERT).
feedforward:
  layers: {low: 1, high: 3}
  activation: [linear, tanh, relu]
cgr:
  dim: {low: 20, high: 100}
  dropout: {low: 0, high: 0.5}
train:
  batch_size: {low: 16, high: 32}
when:
  bilstm:
    words:
      dim: {low: 50, high: 200}
    bilstm:
      hidden: {low: 100, high: 512}
    feedforward:
      dim: {low: 200, high: 800}
    cgr:
      hidden: {low: 50, high: 512}
    train:
      lr: {low: 1.0e-4, high: 1.0e-3, log: true}
      optimizer: [adam, adamw]
  transformer:
    stage1:
      lr: {low: 1.0e-5, high: 1.0e-3, log: true}
      optimizer: [adam, bert_adam]
    train:
      lr: {low: 1.0e-5, high: 1.0e-4, log: true}
