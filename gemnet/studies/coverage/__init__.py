"""The coverage study (the paper's Figure 2): train at each coverage, and score at every one."""
