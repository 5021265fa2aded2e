import io
import subprocess

import pytest
from fontTools.ttLib import TTFont
from msgspec.structs import replace
from PIL import Image

from engines.profiles import WORDS
from hockey.errors import RinkcastError
from hockey.game import Header, Team
from rinkcast.console import RINKCAST
from streaming.gateway.catalogue import PAGES
from streaming.gateway.style.language import OPEN_ENDED, SLOT, Language
from streaming.gateway.style.themes import load_themes, recolored
from tests.streaming.gateway.studio import Gateway, write_theme

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
FONT = (PAGES / "fonts" / "fira-sans-extra-condensed-500.woff2").read_bytes()


def png():
    Image.effect_noise((60, 60), 50).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def match(home, away, league=None):
    return Header(Team("1", "Home", home), Team("2", "Away", away), league=league)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("corners = round", "line 1"),
        ('colour = "red"', "unknown field `colour`"),
        ("version = 2", "version"),
        ('corners = "wavy"', "'wavy' - at `corners`"),
        ('language = "de"', "en or fr"),
        ('base = "nothing"', "`base` can be black, default, glace"),
        ('base = "own"', "`base` can be"),
        ('colors.panel = "navy"', 'written as "#1a2b3c" - at `colors.panel`'),
        ('colors.panel = "#fff"', "`colors.text` (#ffffff) cannot be read on `panel`"),
        ('teams.nhl.DAL.colors = ["green"]', "teams.nhl.DAL: a colour"),
        ('teams.DAL.logo = "a.png"', "teams.DAL.logo: Expected `object`"),
        ('words.title.goall = "x"', "is it `title.goal`?"),
        ('words.point.run = "{club} {count}"', "has {club}, but is filled in with {team}, {count}"),
        ('logos.station = "none.png"', "none.png is not in the theme's folder"),
        ('logos.station = "../secret.png"', "outside the theme's folder"),
        ('logos.station = "link.png"', "outside the theme's folder"),
        ('logos.sponsor = "half.png"', "half.png is no whole"),
        ('logos.sponsor = "page.svg"', "page.svg is no whole"),
        ('logos.sponsor = "huge.png"', "limit of 8 MB"),
        ('fonts.regular = "half.woff2"', "half.woff2 is no TTF"),
        ('fonts.bold = "a.woff2"', "missing required field `regular`"),
    ],
)
def test_a_fault_is_named_when_the_theme_is_loaded(tmp_path, text, cause):
    files = {"half_png": png()[:900], "page_svg": b"<html/>", "half_woff2": FONT[:9000]}
    folder = write_theme(tmp_path, "own", text, huge_png=bytes(2**23 + 1), **files)
    (tmp_path / "secret.png").write_bytes(png())
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    with pytest.raises(RinkcastError) as error:
        load_themes(tmp_path)
    assert str(folder / "theme.toml") in str(error.value)
    assert cause in str(error.value)


@pytest.mark.parametrize("command", ["gateway", "live", "demo"])
def test_a_command_names_the_fault_before_it_starts_anything(tmp_path, command):
    folder = write_theme(tmp_path, "own", 'units = "yards"')
    done = subprocess.run(
        [*RINKCAST, command, f"--themes={folder}"], capture_output=True, text=True, cwd=tmp_path
    )
    assert done.returncode
    assert "'yards' - at `units`" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_theme_as_people_write_it_is_the_same_as_a_clean_one(tmp_path):
    clean = 'language = "fr"\nunits = "metres"\nlogos.station = "in/a.png"\n'
    clean += 'teams.nhl.DAL.colors = ["#00aa00"]'
    typed = "\ufefflanguage = 'FR'\r\nunits = 'Meters'\r\nlogos.station = 'in\\a.png'\r\n"
    typed += "[teams.NHL.dal]\r\ncolors = ['#0A0']"
    themes, logo = [], png()
    for place, name, text in (("one", "own", clean), ("two", "Own", typed)):
        folder = write_theme(tmp_path / place, name, text)
        (folder / "in").mkdir()
        (folder / "in" / "a.png").write_bytes(logo)
        themes.append(load_themes(folder)["own"])
    assert themes[0].look == themes[1].look
    assert themes[0].teams(match("DAL", "BOS")) == themes[1].teams(match("DAL", "BOS"))


def test_a_theme_builds_on_its_base_and_may_take_the_defaults_place(tmp_path):
    write_theme(tmp_path, "a", 'base = "z"\nteams.nhl.PHI.place = "Philly"')
    write_theme(tmp_path, "z", 'base = "glace"\nwords.title.goal = "Et le but!"')
    write_theme(tmp_path, "default", 'corners = "cut"')
    themes = load_themes(tmp_path)
    assert themes["a"].look.fonts == themes["glace"].look.fonts
    assert themes["a"].look.words["title.goal"] == "Et le but!"
    flyers = themes["a"].teams(match("PHI", "MTL"))
    assert [(one.place, one.colors[0]) for one in flyers.values()] == [
        ("Philly", "#f74902"),
        ("Montréal", "#af1e2d"),
    ]
    assert (themes["default"].look.corners, themes["default"].look.language) == ("cut", "en")
    assert load_themes()["default"].look.corners == "square"


def test_teams_have_their_own_colours_within_their_own_league(model):
    theme = load_themes()["default"]
    assert {(one.league, one.team_abbrev.lower()) for one in model.bundle.players} <= {*theme.clubs}

    def home(theme, header):
        return theme.teams(header)["home"]

    boston = match("BOS", "MTL")
    assert home(theme, boston).colors[0] == "#ffb81c"
    assert home(theme, replace(boston, league="pwhl")).colors[0] == "#154734"
    assert home(theme, replace(boston, league="ohl")).colors == ["#2f8fff"]
    assert home(recolored(theme, ("bos", "#123456")), boston).colors == ["#123456"]
    assert [one.place for one in theme.teams(match("NYR", "NYI")).values()] == ["NYR", "NYI"]


def test_french_has_every_phrase(model):
    english, french = Language("en").phrases, Language("fr").phrases
    for key, text in english.items():
        assert set(SLOT.findall(french[key])) == set(SLOT.findall(text)), key
    assert all(key.split(".")[0] in OPEN_ENDED for key in french.keys() - english.keys())
    habits = {f"habit.{one}" for pair in WORDS.values() for one in pair if one}
    assert habits | {f"shot_type.{one}" for one in model.bundle.vocabulary.shot_types} <= {*french}


def test_the_shipped_themes_have_no_logos_and_their_fonts_have_every_letter():
    themes = load_themes()
    assert not any(theme.look.logos for theme in themes.values())
    assert not any(club.logo for theme in themes.values() for club in theme.clubs.values())
    bodies = [file.body for file in themes["glace"].files.values()]
    bodies += [path.read_bytes() for path in (PAGES / "fonts").glob("*.woff2")]
    needed = "".join(Language("fr").phrases.values()) + "Овечкин Їжак Ђоковић Pastrňák Łukasz–·"
    assert len(bodies) == 4
    for body in bodies:
        assert {*map(ord, needed)} <= TTFont(io.BytesIO(body)).getBestCmap().keys()


def test_only_a_themes_own_files_are_served_and_only_with_the_token(studio, tmp_path):
    text = 'logos.station = "a.svg"\nfonts.regular = "a.woff2"'
    write_theme(tmp_path, "own", text, a_svg=SVG, a_woff2=FONT, contract_png=png())
    gateway = Gateway(studio, f"--themes={tmp_path}", "--token=t").start()
    assert gateway.json("/themes?token=t") == ["black", "default", "glace", "own"]
    look = gateway.json("/themes/own?token=t")
    logo = gateway.get(f"/themes/own/{look['logos']['station']}?token=t")
    assert (logo.body, logo.headers["Content-Type"]) == (SVG, "image/svg+xml")
    assert logo.headers["Content-Security-Policy"].startswith("sandbox")
    assert gateway.get(f"/themes/own/{look['fonts']['regular']}?token=t").body == FONT
    assert gateway.get(f"/themes/own/{look['logos']['station']}").status == 401
    for path in ("contract.png", "theme.toml", "a.svg", "..%2Fown%2Ftheme.toml", "../../server.py"):
        assert gateway.get(f"/themes/own/{path}?token=t").status == 404
    assert gateway.get(f"/themes/glace/{look['logos']['station']}?token=t").status == 404
    assert "the themes are" in gateway.json("/games?token=t&theme=ours")["error"]
    gateway.kill()
