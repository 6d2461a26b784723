"""Draws docs/finding.png: the first scene's picture under both models. It needs Chromium."""

import io
from pathlib import Path
from shutil import which

from PIL import Image
from playwright.sync_api import sync_playwright

from metaxfam_core.api.finding import scenes

_GAP = 80

if __name__ == "__main__":
    with sync_playwright() as playwright:
        path = which("chromium-headless-shell") or which("chromium")
        browser = playwright.chromium.launch(executable_path=path)
        page = browser.new_page(device_scale_factor=1.5, reduced_motion="reduce")
        page.set_viewport_size({"width": 1100, "height": 760})
        page.set_content(scenes())
        page.add_style_tag(content="figcaption, label:has(input:not(:checked)) { display: none }")
        figure, halves = page.locator("#looked-real figure"), []
        for switch in figure.locator("input").all():
            switch.evaluate("input => input.click()")
            halves.append(Image.open(io.BytesIO(figure.screenshot())).convert("RGB"))
    width, height = halves[0].size
    both = Image.new("RGB", (2 * width + 2 * _GAP, height + _GAP), "#fdfcfa")
    for place, half in enumerate(halves):
        both.paste(half, (_GAP // 2 + place * (width + _GAP), _GAP // 2))
    both.quantize(128).save(Path(__file__).parents[1] / "docs" / "finding.png", optimize=True)
