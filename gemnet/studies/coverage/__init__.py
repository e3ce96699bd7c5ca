"""The paper's Figure 2: a training for each coverage, which is then scored at every coverage."""
