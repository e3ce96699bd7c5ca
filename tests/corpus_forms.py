"""The same three sentences in every format that is text."""

import csv
import io
import json

from gemnet.data.sentence import Sentence, Span

SENTENCES = [
    Sentence(("fly", "to", "New", "York", "with", "Aerix"), (Span(2, 4, "LOC"), Span(5, 6, "ORG"))),
    Sentence(("Oslo", "weather", "today"), (Span(0, 1, "LOC"),)),
    Sentence(("good", "night"), ()),
]
TAGS = [["O", "O", "B-LOC", "I-LOC", "O", "B-ORG"], ["B-LOC", "O", "O"], ["O", "O"]]
WORDS = [list(sentence.words) for sentence in SENTENCES]
TEXTS = list(map(" ".join, WORDS))
OFFSETS = [[[7, 15, "LOC"], [21, 26, "ORG"]], [[0, 4, "LOC"]], []]
SLOTTED = ["fly to [LOC : New York] with [ORG : Aerix]", "[LOC:Oslo] weather today", "good night"]
LINKED = [
    'fly to [New York](LOC:nyc) with [Aerix]{"entity": "ORG", "role": "carrier"}',
    '[Oslo][{"entity": "LOC"}, {"entity": "LOC", "role": "at"}] weather today',
    "good night",
]
PAIRS = [[text, {"entities": spans}] for text, spans in zip(TEXTS, OFFSETS, strict=True)]
CHUNKS = [
    [("fly to ", None), ("New York", "LOC"), (" with ", None), ("Aerix", "ORG")],
    [("Oslo", "LOC"), (" weather today", None)],
    [("good night", None)],
]


def rows(form, between="\n", above="", retag=str):
    """`form` may use the sentence's number `s`, the word's `n`, the row's `r`, and `first`."""
    count = iter(range(99))

    def row(s, n, word, tag):
        first, inner = f"Sentence: {s}" if n == 1 else "", "B-LOC" if word == "York" else "O"
        chunk, bare = "I-VP" if tag == "O" else "I-NP", tag[2:] or "O"
        values = {"first": first, "inner": inner, "chunk": chunk, "bare": bare, "r": next(count)}
        return form.format(s=s, n=n, word=word, tag=retag(tag), **values) + "\n"

    return between.join(
        above + "".join(row(s, n, *pair) for n, pair in enumerate(zip(*own, strict=True), 1))
        for s, own in enumerate(zip(WORDS, TAGS, strict=True), start=1)
    )


def table(header, *columns, delimiter=","):
    writer = csv.writer(text := io.StringIO(), delimiter=delimiter)
    writer.writerows([header.split(), *zip(*columns, strict=True)])
    return text.getvalue()


def lines(items):
    return "".join(f"{own if isinstance(own, str) else json.dumps(own)}\n" for own in items)


def _snips(key):
    return [{"data": [{"text": t} | ({key: e} if e else {}) for t, e in own]} for own in CHUNKS]


def _studio(text, spans):
    marks = [{"start": a, "end": b, "text": text[a:b], "labels": [of]} for a, b, of in spans]
    return json.dumps(marks) if marks else ""


def _rasa(text, spans):
    marks = [{"start": a, "end": b, "value": "other", "entity": of} for a, b, of in spans]
    return {"text": text, "intent": "ask"} | ({"entities": marks} if marks else {})


def _tagged(form):
    pairs = zip(WORDS, TAGS, strict=True)
    return lines(" ".join(map(form.format, words, tags)) for words, tags in pairs)


def _conllu(misc, **more):
    return rows("{n}\t{word}\t_\tX\t_\t_\t0\tdep\t_\t" + misc, above="# text = ?\n", **more)


def _webanno():
    head = (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.POS|PosValue\n#T_SP=b.NamedEntity|identifier|value\n\n\n"
    )
    values = {"O": "_", "B-LOC": "LOC[1]", "I-LOC": "LOC[1]", "B-ORG": "ORG"}
    return head + rows("{s}-{n}\t0-1\t{word}\tNN\t*\t{tag}\t", above="#Text=?\n", retag=values.get)


def _ground_truth(text, spans):
    marks = [{"label": of, "startOffset": a, "endOffset": b} for a, b, of in spans]
    return {"source": text, "my-job": {"annotations": {"entities": marks}}, "my-job-metadata": {}}


def _dataturks(text, spans):
    points = [([of], {"start": a, "end": b - 1, "text": text[a:b]}) for a, b, of in spans]
    return {"content": text, "annotation": [{"label": of, "points": [at]} for of, at in points]}


def _span_for_each_word(words, tags):
    starts = [len(" ".join([*words[:at], ""])) for at in range(len(words))]
    spans = [[at, at + len(word), tag] for at, word, tag in zip(starts, words, tags, strict=True)]
    return {"text": " ".join(words), "label": spans}


_TOP = [
    "[IN:BOOK fly to [SL:LOC New York ] with [SL:ORG Aerix ] ]",
    "[IN:GET_WEATHER [SL:LOC Oslo] weather today]",
    "[IN:GREET good night ]",
]
_SPACY_2 = [
    {"tokens": [{"orth": word, "ner": tag} for word, tag in zip(words, tags, strict=True)]}
    for words, tags in zip(WORDS, TAGS, strict=True)
]
_BMES = {"B-LOC": "B-LOC", "I-LOC": "M-LOC", "B-ORG": "S-ORG", "O": "O"}

FORMS = {
    "iob.txt": rows("{word} {tag}"),
    "io.txt": rows("{word}\t{bare}"),
    "io-first.txt": rows("{bare}\t{word}"),
    "io-named.csv": "word,entity\n" + rows("{word},{bare}"),
    "io-after-chunks.txt": rows("{word} NN {chunk} {bare}"),
    "bmes.txt": rows("{word} {tag}", retag=_BMES.get),
    "underscore.txt": rows("{word} {tag}", retag=lambda tag: tag.replace("-", "_")),
    "suffix.txt": rows("{word} {tag}", retag=lambda tag: "-".join(tag.split("-")[::-1])),
    "chunks.txt": rows("{word} NN {chunk} {tag}"),
    "chunks-last.txt": rows("{word} {tag} {chunk}"),
    "space-after.txt": rows("{word} {tag} +"),
    "middle.txt": rows("{n}\t{word}\t{tag}\t-\t-", above="# sent_id = 1\n"),
    "germeval.tsv": rows("{n}\t{word}\t{tag}\t{inner}", above="#\tDie Post, 1.2.\t[2005]\t\n"),
    "finer.csv": rows("{word}\t{tag}\t{inner}", above="<BODY>\t\t\n"),
    "nothing-nested.txt": rows("{word} {tag} O O"),
    "remarks.txt": rows("{word} {tag}", above="# from the log\n# checked\n"),
    "wikiann.txt": rows("zh-yue:{word}\t{tag}"),
    "ids.csv": rows("10{s},{word},{tag}", between=""),
    "ids-spaced.csv": rows("10{s}, {word}, {tag}", between=""),
    "ids-once-last.csv": "Tag,Word,Sentence\n" + rows("{tag},{word},{first}", between=""),
    "germeval.csv": rows("{n};{word};{tag};{inner}", above="#;Die Post;[2005];\n"),
    "ids-and-blanks.tsv": rows("q{s}\t{word}\tNN\t{tag}"),
    "ids-and-numbers.tsv": rows("doc-a\t{s}\t{n}\t{word}\t{tag}", between=""),
    "ids-last.txt": rows("{word} {tag} {s}", between=""),
    "ids-named.csv": ",sentence_id,words,labels\n" + rows("{r},{s},{word},{tag}", between=""),
    "ids-once.csv": "Sentence #,Word,POS,Tag\n" + rows("{first},{word},NN,{tag}", between=""),
    "ids-once-unnamed.tsv": rows("{first}\t{word}\t{tag}", between=""),
    "numbers-alone.txt": rows("{n} {word} {tag}", between=""),
    "row-numbers.tsv": rows("{r}\t{word}\t{tag}"),
    "word-ids.tsv": rows("s{s}_t{n}\t{word}\t{tag}"),
    "documents.csv": "doc_id,nr,word,tag\n" + rows("7,{s},{word},{tag}", between=""),
    "texts-and-words.csv": "text,token,tag\n" + rows("text {s},{word},{tag}"),
    "linked.tsv": rows("{n}\t{word}\t{tag}").replace("B-LOC", "B-LOC\tQ60\tA city"),
    "misc.conllu": _conllu("SpaceAfter=No|name={tag}").replace(
        "\n2\t", "\n2-3\tx" + "\t_" * 8 + "\n2\t", 1
    ),
    "misc-sparse.conllu": _conllu("{tag}", retag=lambda tag: "_" if tag == "O" else f"Own={tag}"),
    "spacy.iob": _tagged("{}|NN|{}"),
    "stanford.txt": _tagged("{}/{}"),
    "stanford-io.txt": _tagged("{}/{}").replace("/B-", "/").replace("/I-", "/"),
    "brackets.txt": lines(SLOTTED),
    "links.txt": lines(LINKED),
    "hwu.csv": table("intent answer_annotation answer", "abc", SLOTTED, TEXTS, delimiter=";"),
    "marked.csv": table("text intent", SLOTTED, "abc"),
    "massive.jsonl": lines({"utt": "?", "annot_utt": own} for own in SLOTTED),
    "rasa.md": lines(["## intent:ask", *(f"- {own}" for own in LINKED), "## lookup:LOC", "- Rome"]),
    "rasa.yml": lines(
        [
            *("nlu:", "- intent: ask", "  examples: |", *(f"    - {own}" for own in LINKED[:2])),
            *("- lookup: LOC", "  examples: |", "    - Rome"),
            *("- intent: no", "  examples:", "  - text: |", f"      {LINKED[2]}"),
        ]
    ),
    "rasa.json": json.dumps(
        {"rasa_nlu_data": {"common_examples": list(map(_rasa, TEXTS, OFFSETS))}}, indent=1
    ),
    "snips.json": json.dumps({"Ask": _snips("entity")[:2], "Greet": _snips("entity")[2:]}),
    "snips-nlu.json": json.dumps({"intents": {"Ask": {"utterances": _snips("slot_name")}}}),
    "pairs.json": json.dumps(PAIRS, indent=1),
    "pairs.txt": lines(PAIRS),
    "pairs.py": f"# Ours.\nTRAIN_DATA = {list(map(tuple, PAIRS))}\n",
    "spacy-2.json": json.dumps([{"id": 0, "paragraphs": [{"sentences": _SPACY_2}]}]),
    "annotator.json": json.dumps({"classes": ["LOC", "ORG"], "annotations": [*PAIRS, None]}),
    "gliner.json": json.dumps(
        [
            {"tokenized_text": words, "ner": [[a, b - 1, of] for a, b, of in spans]}
            | ({"label": ["LOC", "ORG"]} if len(words) < 4 else {})
            for words, spans, _ in SENTENCES
        ]
    ),
    "io.jsonl": lines(
        {"tokens": words, "tags": [tag[2:] or "O" for tag in tags]}
        for words, tags in zip(WORDS, TAGS, strict=True)
    ),
    "studio.csv": table("id text own annotator", "123", TEXTS, map(_studio, TEXTS, OFFSETS), "111"),
    "webanno.tsv": _webanno(),
    "output.manifest": lines(map(_ground_truth, TEXTS, OFFSETS)),
    "dataturks.jsonl": lines(map(_dataturks, TEXTS, OFFSETS)),
    "top.txt": lines(_TOP),
    "top.tsv": table("utterance semantic_parse", TEXTS, _TOP, delimiter="\t"),
    "top-unnamed.tsv": lines(map("{0}\t{0}\t{1}".format, TEXTS, _TOP)),
    "tags-as-types.jsonl": lines(map(_span_for_each_word, WORDS, TAGS)),
    "tags-twice.txt": rows("{word} {tag}", retag=lambda tag: tag if tag == "O" else f"B-{tag}"),
    "id-tag-word.tsv": rows("q{s}\t{tag}\t{word}", between=""),
    "rows-and-ids.csv": rows("{r},{s},{word},{tag}", between=""),
    "tags-named.txt": "surface TAG\n" + rows("{word} {tag}"),
    "ids-between.tsv": rows("{word}\tq{s}\t{tag}", between=""),
    "id-word-bare.csv": rows("{s},{word},{bare}", between=""),
    "ids-of-letters.csv": rows("{s}x,{word},{tag}", between="").translate({49: 97, 50: 98, 51: 99}),
    "ids-called-id.csv": "id,word,tag\n" + rows("{s},{word},{tag}", between=""),
    "ids-and-a-gap.csv": rows("{s},{word},{tag}", between="").replace("\n", "\n,,\n", 1),
    "unknown-header.csv": "Satz;Wort;Klasse\n" + rows("{s};{word};{tag}", between=""),
    "lined-up.txt": rows("{word}\t{tag}").replace("to\t", "to\t\t").replace("fly\t", "fly\t\t"),
    "pandas.csv": table("tokens ner_tags", WORDS, TAGS),
    "spaced.tsv": table("text labels", TEXTS, map(" ".join, TAGS), delimiter="\t"),
}
