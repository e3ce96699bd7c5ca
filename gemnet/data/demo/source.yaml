# Synthetic. The templates were written for this demo, and every name is put together at random
# from the syllables and plain words below. <ANY> takes a name of any type, and a|b one of those
# words. No text is drawn twice, so a template with no name needs many of them.
types: [PER, LOC, GRP, CORP, CW, PROD]
syllables:
  [al, bar, bel, cor, da, del, fen, gal, har, is, jun, ka, lin, lo, mar, mi, nor, ol, pen, quin,
   ra, ros, sel, ta, tor, ul, ven, vi, wen, zel]
plain_words:
  [amber, autumn, blue, bright, cedar, copper, echo, falcon, garden, glass, golden, harbor, hollow,
   iron, lantern, last, little, maple, meadow, midnight, north, paper, quiet, red, river, silver,
   stone, summer, velvet, wild, winter]
# Ordinary words that the gazetteer lists too, as real ones do.
false_matches: [news, today, the road, history, best, the year, help, review]
templates:
  sentences:
    - <PER> was born in <LOC> and studied law there .
    - <PER> left <CORP> after nine years as its chief engineer .
    - the novel <CW> was written by <PER> during a long winter .
    - <GRP> played their first concert in <LOC> .
    - <CORP> began to sell the <PROD> in the spring .
    - the road from <LOC> to <LOC> follows the river .
    - critics called <CW> the best film of the year .
    - <PER> joined <GRP> as a goalkeeper .
    - shares of <CORP> fell sharply after the news .
    - the <PROD> has a smaller battery than the <PROD> .
    - members of <GRP> voted against the plan .
    - she sang the title song of <CW> on television .
    - the museum|library|station|school|market|office|pool is closed|open|busy|empty|free
      on public|most|some|school|bank holidays|weekends|evenings .
    - a long article about <ANY> appeared today .
  questions:
    - how old is <PER>
    - who did <PER> marry
    - what is the population of <LOC>
    - how far is <LOC> from the coast
    - when did <GRP> win the cup
    - who is the ceo of <CORP>
    - who directed <CW>
    - how do i reset my <PROD>
    - what is <ANY> known for
    - why is <ANY> in the news
    - where can i read about <ANY>
    - how long does it take to boil|bake|fry|steam|cook|freeze a|one|this|that
      carrot|potato|fish|pie|chicken|pumpkin|sausage
  queries:
    - <ANY>
    - <ANY> news
    - <ANY> wiki
    - <ANY> photos
    - <ANY> history
    - best of <ANY>
    - <ANY> official site
    - <ANY> review
    - <LOC> weather today
    - <PROD> price
    - <CORP> jobs
    - cheap|used|new|warm|buy|small winter|summer|walking|leather|blue|kids
      boots|coats|hats|gloves|shoes|socks
