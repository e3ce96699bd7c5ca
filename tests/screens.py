"""What a reader would find wrong with a page, as a browser lays it out."""

import shutil
from contextlib import contextmanager

import pytest

A4 = 703
"""In pixels, less margins of 12 mm."""
SCREENS = [(390, "screen"), (A4, "print"), (1_280, "screen")]

_FAULTS = r"""() => {
  const faults = [], range = document.createRange();
  const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  for (let node; (node = texts.nextNode()) && faults.length < 20; ) {
    const text = node.data.trim(), parent = node.parentElement;
    if (!text || !parent.checkVisibility()) continue;
    range.selectNode(node);
    const box = range.getBoundingClientRect();
    for (const frame of ["body", ".table", "td, .cell, .arm"]) {
      const room = parent.closest(frame)?.getBoundingClientRect();
      if (room && (box.left < room.left - 1 || box.right > room.right + 1))
        faults.push(`cut off: ${text}`);
    }
    const isWiderThanALine = parent.matches(".w") && text.length > 30;
    if (range.getClientRects().length > 1 && !isWiderThanALine)
      for (const name of node.data.matchAll(/\b[a-z]\w*(-\w+)+|\b\d+\.\d\b/g)) {
        range.setStart(node, name.index);
        range.setEnd(node, name.index + name[0].length);
        const lines = new Set([...range.getClientRects()].map(part => Math.round(part.top)));
        if (lines.size > 1) faults.push(`broken: ${name[0]}`);
      }
  }
  return faults;
}"""

_COLOURS = r"""() => {
  const numbers = colour => colour.match(/[\d.]+/g).map(Number);
  const light = colour => {
    const [r, g, b] = numbers(colour).map(c => ((c / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  };
  const behind = element => {
    const colour = getComputedStyle(element).backgroundColor;
    return numbers(colour).length > 3 ? behind(element.parentElement) : light(colour);
  };
  const shown = [...document.body.querySelectorAll("*")].filter(one => one.checkVisibility());
  const contrasts = shown.map(element => {
    const sides = [light(getComputedStyle(element).color), behind(element)];
    return (Math.max(...sides) + 0.05) / (Math.min(...sides) + 0.05);
  });
  return [behind(document.body), Math.min(...contrasts)];
}"""


@contextmanager
def new_page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser.new_page(viewport={"width": 1_280, "height": 800})


def unfold(page):
    page.eval_on_selector_all("details", "all => all.forEach(details => details.open = true)")


def faults_of(page, screens=SCREENS):
    """Texts that leave their cell, their table or the screen, and names split over two lines."""
    faults = []
    for width, media in screens:
        page.set_viewport_size({"width": width, "height": 800})
        page.emulate_media(media=media)
        faults += [f"at {width} px, {fault}" for fault in page.evaluate(_FAULTS)]
    return faults


def colours_of(page):
    """The background's luminance, and the least contrast of any text, as WCAG counts them."""
    return page.evaluate(_COLOURS)
