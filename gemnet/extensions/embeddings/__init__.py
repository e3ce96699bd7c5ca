"""`--embedding`: frozen vectors from ELMo, Flair, fastText or a transformer, for the BiLSTM."""
