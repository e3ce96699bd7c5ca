# The Wikidata classes of the paper's six types. Copy this file to change it: --classes FILE.
# An entity takes the type of the listed class that is the fewest "subclass of" steps above one of
# its own classes. At equal distance `exclude` wins, and then the type that stands first.
# The words after an id are for the reader.
format: 1

types:
  PER:
    Q5: human
  CW:
    Q571: book
    Q7366: song
    Q7889: video game
    Q11032: newspaper
    Q11424: film
    Q15416: television program
    Q482994: album
    Q838948: work of art
    Q1002697: periodical
    Q3305213: painting
    Q5398426: television series
    Q7725634: literary work
    Q21191270: television series episode
    Q105543609: musical work
  CORP:
    Q46970: airline
    Q167037: corporation
    Q507619: retail chain
    Q783794: company
    Q891723: public company
    Q4830453: business
    Q6881511: enterprise
  # Towns and states are also kinds of organisation, so places stand before groups, and their
  # commonest classes are listed beside the broad ones.
  LOC:
    Q165: sea
    Q515: city
    Q532: village
    Q4022: river
    Q5107: continent
    Q6256: country
    Q8502: mountain
    Q15284: municipality
    Q22698: park
    Q23397: lake
    Q23442: island
    Q34442: road
    Q35657: state of the United States
    Q41176: building
    Q46831: mountain range
    Q55488: railway station
    Q56061: administrative territorial entity
    Q79007: street
    Q82794: geographic region
    Q484170: commune of France
    Q486972: human settlement
    Q811979: architectural structure
    Q3624078: sovereign state
    Q13226383: facility
    Q35145263: natural geographic object
  GRP:
    Q3918: university
    Q7278: political party
    Q43229: organization
    Q163740: nonprofit organization
    Q215380: musical group
    Q476028: association football club
    Q484652: international organization
    Q4438121: sports organization
    Q5341295: educational organization
  # "product" itself (Q2424752) is too broad: the paper means consumer products.
  PROD:
    Q2095: food
    Q7397: software
    Q8076: video game console
    Q11460: clothing
    Q22645: smartphone
    Q40050: drink
    Q212920: home appliance
    Q581105: consumer electronics
    Q3231690: car model
    Q10929058: product model
    Q19723451: smartphone model

# An item with "subclass of" is a kind of thing, and no name: "port city". In these types kinds
# count too, as "smartphone" does in the paper's gazetteer.
with_subclasses: [PROD]

exclude:
  Q4167410: Wikimedia disambiguation page
  Q4167836: Wikimedia category
  Q11266439: Wikimedia template
  Q13406463: Wikimedia list article
  Q17442446: Wikimedia internal item
  Q17633526: Wikinews article
  Q13442814: scholarly article
  Q43305660: patent
  Q101352: family name
  Q202444: given name
  Q15632617: fictional human
  Q41710: ethnic group
  Q34770: language
  Q1656682: event
  Q27020041: sports season
  Q16521: taxon
  Q7187: gene
  Q8054: protein
  Q11173: chemical compound
  Q318: galaxy
  Q523: star
  Q3863: asteroid
