# The sections that look across studies. Those of a study are in its own file.
after_leading_studies:
- title: Varied settings
  text: >-
    F1 at each value that --vary gave a setting: the mean over seeds, and their standard deviation.
    An arm that does not use the setting is a dashed line. Choose a value on dev, not on test.
  figures: grid
- title: Advice on the list
  text: >-
    From dev alone, for the best model that matches names. To remove: listed names that it took for
    entities more than once where the baseline did not, and that are no entity in train or dev. To
    add: unlisted names that it missed. These are suspects: a good name may only have lain within
    a longer one. To try each on the model, and get them all as files, run these commands.
  tables: {advice: }
- title: Is a difference real?
  text: >-
    Each arm against its baseline: the better on dev of the arm none and the control, with the same
    encoder and training sentences. The 95% interval, from gain low to gain high, covers the choice
    of test texts and the seeds. It is widened for the number of comparisons in the arm's study. Dev
    chose the models, so it gives no verdict.
  tables: {significance: }
- title: One arm against another
  text: >-
    Gains between models that differ only in their arm, on all test sets together. By default these
    are the paper's questions, and each arm of your own against the built-in one that is best on
    dev. To measure every arm from one, run gemnet report --baseline ARM. The 95% interval is
    widened for the number of these comparisons.
  tables: {contrasts: }
  pooled: true
- title: Texts with no entity
  text: >-
    False alarms are the percent of the texts with no entity that a model gives one. F1 counts them
    only as often as the set has such texts, and your traffic may have more.
  tables: {false_alarms: }
- title: Dev's sets
  text: >-
    Each of dev's files and domains. To let the one that is like your traffic choose, name it as
    --choose-on in gemnet report and gemnet export.
  tables: {dev_sets: }
- title: Beside the paper
  text: >-
    The paper's figures (Meng et al. 2021) are for its own gazetteer, BERT base or a BiLSTM with
    ELMo, and up to 50 epochs. Ours are for the encoder, gazetteer and config named here. Where the
    paper's test set is not in the corpus, our dev score stands beside it.
  tables: {paper: }
after_all_studies:
- title: Where the gain is
  text: >-
    Scores by type (the paper's Tables 7 and 16), and by whether an entity's name is among the
    training entities or in the gazetteer, under any type. A predicted entity counts under its own
    name. The gain is over the arm's baseline.
  tables: {per_name: By kind of name, per_type: By type}
- title: Fixed and broken
  text: >-
    Sentences that only one of the baseline and the best arm on dev tags wholly right (the paper's
    Table 8). They are drawn at random, from one seed.
  tables: {examples: }
- title: Inside the model
  text: >-
    The mean gazetteer representation of each tag (the paper's Figure 3), in which only closeness
    means something. Then the gate on random sentences: the more orange a word, the more weight goes to
    the gazetteer and the less to the word expert. Gold entities are underlined.
  figures: tag-vectors
  gates: true
- title: Cost
  text: >-
    Work is counted from the network's size and the epochs that it ran, in about seconds of one
    core. Train seconds are the wall time of one trial, which depends on what else the machine ran. Of arms that share a frozen
    encoder's vectors, the first pays for them. Tagging is in sentences, and leaves out matching.
  tables: {cost: }
- title: Data
  text: >-
    The corpora (the paper's Table 2), in which entities are distinct strings; the gazetteers (Table
    13); and the percentage of gold mentions that they hold, with the right type and with any.
  tables: {corpus: , gazetteer: , gazetteer_coverage: }
