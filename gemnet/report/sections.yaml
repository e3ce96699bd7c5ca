# The report's sections, in order. One with no table and no figure is left out.
- title: Ablation
  text: >-
    Each way to use the gazetteer (the paper's Table 5). NER scores entities with their types, and
    MD (mention detection) without. Scores are in percent: the mean over seeds, ± their standard
    deviation.
  tables: {ablation: }
- title: Is a difference real?
  text: >-
    Each arm against the arm none with the same encoder and training sentences. The 95% interval,
    from gain low to gain high, is from a paired bootstrap over sentences and seeds. It is widened
    for the number of comparisons on the same test set.
  tables: {significance: }
- title: Beside the paper
  text: >-
    The paper's figures (Meng et al. 2021) are for its own gazetteer, BERT base or a BiLSTM with
    ELMo, and up to 50 epochs. Ours are for the encoder, gazetteer and config named here. Where the
    paper's test set is not in the corpus, our dev score stands beside it.
  tables: {paper: }
- title: Coverage
  text: >-
    What if the gazetteer held more, or fewer, of the entities (the paper's Figure 2)? These
    gazetteers were given gold entities, so every score here is an oracle's. They flatter a real
    list of the same coverage, as they never hold an entity under a wrong type alone. The first
    table gives the training coverage that did best on dev: with your real gazetteer, on average
    over any coverage, and at each coverage.
  figures: coverage
  tables:
    coverage_choice:
    coverage_real: Each training, scored with the real gazetteer
    coverage: Every cell, with the coverage reached
- title: Low resource
  text: The same arms on nested subsets of the training sentences (the paper's Table 9).
  figures: low-resource
  tables: {low_resource: }
- title: Benchmarks
  text: The baseline and GEMNET on standard corpora (the paper's Table 6).
  tables: {benchmarks: }
- title: Transfer
  text: >-
    Mention detection on corpora that the model was not trained on (the paper's Table 4). Types are
    ignored, but corpora also differ in what they count as an entity.
  tables: {transfer: }
- title: Concatenated embeddings
  text: >-
    The MultiCoNER system built on ACE. First the fine-tuned encoder that is best on dev against the
    selected concatenation (that paper's Table 1), with each seed's selection, then the
    concatenation's scores by type (its Table 2). A set marked alone was read without document
    context, as a saved model reads single texts.
  tables: {ace_encoders: , ace_types: , ace_episodes: Every episode, ace: Every model}
- title: What the concatenation owes its score to
  text: >-
    The same search without context or augmentation, with neighbours drawn at random, and with all
    embeddings or random masks for as many episodes. The gain is over the full system, on test.
  tables: {ace_ablation: }
- title: The concatenation with a gazetteer
  text: >-
    GEMNET with the selected concatenation as its word expert, against the same expert with no
    gazetteer. A gap is how far a set scores below dev.
  tables: {ace_gazetteer: }
- title: Your studies
  text: Those that were made with gemnet.Study.
  own_studies: true
- title: Search
  text: The ranges searched on dev, the best values, and the configs confirmed over seeds.
  figures: search
  tables: {search: , search_confirmed: , search_trials: Every trial}
- title: Where the gain is
  text: >-
    Scores by type (the paper's Tables 7 and 16), and by whether an entity's name is among the
    training entities or in the gazetteer, under any type. A predicted entity counts under its own
    name. The gain is over the arm none.
  tables: {per_name: By kind of name, per_type: By type}
- title: Fixed and broken
  text: >-
    Sentences that only one of the baseline and the best arm on dev tags wholly right (the paper's
    Table 8). They are drawn at random, from one seed.
  tables: {examples: Sentences}
- title: Inside the model
  text: >-
    The mean gazetteer representation of each tag (the paper's Figure 3), in which only closeness
    means something. Then the gate on random sentences: the darker a word, the more weight goes to
    the gazetteer and the less to the word expert. Gold entities are underlined.
  figures: tag-vectors
  gates: true
- title: Cost
  text: >-
    Wall time of one trial, which depends on what else the machine ran. Of arms that share a frozen
    encoder's vectors, the first pays for them. Tagging is in sentences, and leaves out matching.
  tables: {cost: }
- title: Data
  text: >-
    The corpora (the paper's Table 2), in which entities are distinct strings; the gazetteers (Table
    13); and the percentage of gold mentions that they hold, with the right type and with any.
  tables: {corpus: , gazetteer: , gazetteer_coverage: }
