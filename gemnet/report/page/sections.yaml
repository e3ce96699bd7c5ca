# The sections that look across studies. Those of a study are in its own file.
after_leading_studies:
- title: Varied settings
  text: >-
    F1 at each value that --vary gave a setting, as the mean and standard deviation over seeds.
    An arm that does not use the setting is a dashed line. Choose a value on dev, not on test.
  figures: grid
- title: Names to add or remove
  text: >-
    Suggested changes to the gazetteer, from the dev errors of the best model that uses it. A name
    to add is a gold entity that the model missed and the gazetteer lacks. A name to remove is in
    the gazetteer and is never an entity in train or dev, yet the model tagged it more than once
    where the arm none did not. Check each one: a good name may just have been part of a longer
    entity. The commands below test each change on the model, and save the results as files.
  tables: {advice: }
- title: Each arm's gain over the baseline
  text: >-
    The gain is the arm's F1 minus that of its baseline, which has the same encoder and training
    sentences. Its 95% confidence interval (CI) covers the sampling of the test texts and the
    variation between seeds, and has a Bonferroni correction for the number of comparisons. The
    verdict is better or worse if the interval excludes zero, and otherwise unclear. Dev gets no
    verdict, because the models were chosen on it. "More seeds needed" estimates how many more would
    show either a gain, or that it is under 1 point.
  tables: {significance: }
- title: One arm against another
  text: >-
    Gains between models that differ only in their arm, on all test sets together. Here the baseline
    is the other arm. By default the pairs test the paper's claims: that the contextual gazetteer
    representation (CGR, the output of a BiLSTM over the gazetteer's matches) beats binary features,
    that a gate beats concatenation, and that two training stages beat one. An arm of your own is
    compared with the built-in one that is best on dev. To measure every arm from one, run gemnet
    report --baseline ARM. The intervals are widened for the number of these comparisons.
  tables: {contrasts: }
  pooled: true
- title: Texts with no entity
  text: >-
    False alarms are the percentage of texts with no entity in which a model predicted one. If such
    texts are more common in your real input than in these sets, F1 understates the problem.
  tables: {false_alarms: }
- title: Scores on each part of dev
  text: >-
    F1 on each of dev's files and domains. If one of them resembles your real input, choose the
    model on that one: give its name as --choose-on to gemnet report and gemnet export.
  tables: {dev_sets: }
- title: Comparison with the paper
  text: >-
    The paper's figures (Meng et al. 2021) are for its own gazetteer, BERT base or a BiLSTM with
    ELMo, and up to 50 epochs. Ours are for the encoder, gazetteer and config named here. If your
    corpus lacks the paper's test set, our score is on dev.
  tables: {paper: }
after_all_studies:
- title: Where the gain comes from
  text: >-
    Each arm's scores and its gain over the baseline, broken down in two ways. The first is by
    whether an entity's text was seen as an entity in training, and whether it is in the gazetteer
    under any type. For precision, the predicted text is the one that is looked up. The second is
    by entity type, as in the paper's Tables 7 and 16.
  tables: {per_name: "By seen or unseen names, in the gazetteer or not", per_type: By entity type}
- title: Sentences that the gazetteer fixed or broke
  text: >-
    A random sample from one seed, as in the paper's Table 8. A sentence is fixed if the best arm on
    dev tags all of it correctly and the baseline does not, and broken if it is the other way round.
    The last columns give the gold entities, the baseline's, and those that the arm predicted.
  tables: {examples: }
- title: Inside the model
  text: >-
    The plot maps the mean vector that the model learned for each gazetteer tag, as in the paper's
    Figure 3. Tags that lie close together have similar vectors, and the axes have no meaning. The
    moe arms also have a gate, which weighs the gazetteer against the encoder at each word. In their
    random sample of sentences, the more orange a word is, the more weight went to the gazetteer.
    Gold entities are underlined.
  figures: tag-vectors
  gates: true
- title: Training and tagging cost
  text: >-
    Updates are optimizer steps. Work estimates the compute for one training from the network's size
    and its epochs, in seconds of one CPU core. Train seconds are the measured wall time, which
    depends on what else the machine was running. If several arms share a frozen encoder's vectors,
    the first one's time includes computing them. Sentences per second is the tagging speed, without
    the time to match names.
  tables: {cost: }
- title: The corpus and the gazetteer
  text: >-
    First comes the size of each set, as in the paper's Table 2. Mentions are all the gold
    spans, entities are their distinct strings, and length is in words. Then comes the number
    of names of each type in the gazetteer (the paper's Table 13). Last is its coverage,
    which is the percentage of gold mentions that it contains.
  tables: {corpus: , gazetteer: , gazetteer_coverage: }
