"""Plots on a machine whose fonts are those that the test makes."""

from pathlib import Path

import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from matplotlib import font_manager


def write_font(family, heights):
    """Each character is a triangle of its height. Returns the file."""
    glyphs = {".notdef": TTGlyphPen(None).glyph()}
    for character, height in heights.items():
        pen = TTGlyphPen(None)
        pen.moveTo((0, 0))
        pen.lineTo((400, height))
        pen.lineTo((800, 0))
        pen.closePath()
        glyphs[f"u{ord(character):X}"] = pen.glyph()
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(character): f"u{ord(character):X}" for character in heights})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (900, 0)))
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.setupNameTable({"familyName": family, "styleName": "Regular"})
    font.setupOS2()
    font.setupPost()
    font.save(file := str(Path(f"{family}.ttf").resolve()))
    return file


@pytest.fixture
def plot(train, cli, frame, csv):
    def draw(name):
        frame.rename(columns={"heat": name}).to_csv(csv, index=False)
        checkpoint = train("--model", "Naive").checkpoint
        run = cli("predict", "--checkpoint", checkpoint, "--input", csv, "--plot", "plot.png")
        assert (run.status, run.err) == (0, "")
        return Path("plot.png").read_bytes()

    return draw


def test_a_chinese_name_is_drawn_in_a_font_that_has_it(plot, monkeypatch):
    Path("damaged.ttf").write_text("no font")
    boxes = write_font("Last Resort", dict.fromkeys("温湿度", 500))
    files = ["damaged.ttf", boxes, write_font("Triangles", {"温": 200, "湿": 700})]
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: files)
    monkeypatch.setattr(font_manager.fontManager, "ttflist", [*font_manager.fontManager.ttflist])
    assert plot("温度") != plot("湿度")  # as boxes they would look alike


def test_other_names_start_no_search_for_fonts(plot, monkeypatch):
    monkeypatch.setattr(font_manager, "findSystemFonts", lambda: pytest.fail("searched"))
    assert plot("Température ω, °C").startswith(b"\x89PNG")
