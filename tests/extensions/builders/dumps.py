"""Small Wikidata and Wikipedia dumps, in Wikimedia's formats."""

import json
from xml.sax.saxutils import escape, quoteattr


def statement(number, rank="normal"):
    value = {"entity-type": "item", "numeric-id": number, "id": f"Q{number}"}
    snak = {"snaktype": "value", "datavalue": {"value": value, "type": "wikibase-entityid"}}
    return {"mainsnak": snak, "type": "statement", "rank": rank}


def item(number, label=None, of=(), below=(), aliases=(), title=None, **fields):
    claims = {
        name: [each if isinstance(each, dict) else statement(each) for each in values]
        for name, values in (("P31", of), ("P279", below))
    }
    return {
        "type": "item",
        "id": f"Q{number}",
        "labels": {"en": {"language": "en", "value": label}} if label else {},
        "aliases": {"en": [{"language": "en", "value": alias} for alias in aliases]},
        "claims": claims,
        "sitelinks": {"enwiki": {"site": "enwiki", "title": title}} if title else {},
    } | fields


def wikidata(*entities):
    lines = (each if isinstance(each, str) else json.dumps(each) for each in entities)
    return ("[\n" + ",\n".join(lines) + "\n]\n").encode()


def page(title, text, namespace=0, redirect=None):
    leads_to = f"<redirect title={quoteattr(redirect)} />" if redirect else ""
    return (
        f"  <page>\n<title>{escape(title)}</title><ns>{namespace}</ns>{leads_to}"
        f'<revision><text xml:space="preserve">{escape(text)}</text></revision>\n  </page>\n'
    )


def redirect(title, target):
    return page(title, f"#REDIRECT [[{target}]]", redirect=target.partition("#")[0])


def wikipedia(*pages):
    return (
        '<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en">\n'
        '<siteinfo><namespaces><namespace key="0" /><namespace key="6">Datei</namespace>'
        '<namespace key="14">Kategorie</namespace></namespaces></siteinfo>\n'
        f"{''.join(pages)}</mediawiki>\n"
    ).encode()
