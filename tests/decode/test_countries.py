import pytest

from plateread import SettingsError
from plateread.decode.countries import load_countries
from plateread.decode.patterns import GAP, ROW_BREAK, expand_pattern, list_pattern_tokens, regions, resolve_regions
from plateread.decode.tokens import compose_text, get_token_class, infer_script, split_tokens
from plateread.synth.sampler import RandomSampler
from plateread.synth.texts import sample_tokens


def matches_country(code, text):
    patterns = regions()[code]
    tokens = split_tokens(text, [token for token in list_pattern_tokens(patterns) if len(token) > 1])
    templates = (template for pattern in patterns for template in expand_pattern(pattern))
    forms = ([allowed for allowed in template if allowed not in (GAP, ROW_BREAK)] for template in templates)
    return any(
        len(form) == len(tokens) and all(token in allowed for token, allowed in zip(tokens, form, strict=True))
        for form in forms
    )


@pytest.mark.parametrize(
    ("code", "valid_texts", "invalid_text"),
    [
        ("ua", "KA5614YB AA1234ZA AX7354HP", "ZZ5614AB"),
        ("de", "MAB1234E BX1234H HHAB123E", "MAB0123E"),
        ("cn", "沪AA12345 粤BG12345 京A12345D 苏B73542 川A1234学", "京AI2345"),
        ("nl", "V12BCD 1KB234 123KB4", "1234567"),
        ("pl", "WPI123AB WPI1A23", "1WPI123"),
        ("hr", "ŠI7354AB VŽ123A", "Š7354AB"),
        ("kr", "40다3304 137무9245", "40A3304"),
        ("tn", "157تونس8796", "157ت8796"),
        ("ma", "54671أ13 599626WW", "54671A13"),
        ("uz", "10Z224AA 01123ABC", "Z224AA"),
        ("kz", "123ABC02", "123ABC92"),
        ("jp", "品川500さ1234 名古屋33あ7", "品500さ1234"),
        ("bd", "ঢাকামেট্রোগ১২৩৪৫৬", "ঢাকাগ123456"),
        ("np", "बा२च१२३४", "बि२च१२३४"),
        ("th", "1กข1234 กข1234", "ก1234"),
    ],
)
def test_formats_accept_only_valid_texts(code, valid_texts, invalid_text):
    assert [text for text in valid_texts.split() if not matches_country(code, text)] == []
    assert not matches_country(code, invalid_text)


def test_regions_resolve_by_code_name_and_alias():
    assert resolve_regions(["Germany", " united  KINGDOM", "uk", "south_korea", "DE"]) == ["de", "gb", "kr"]
    assert all(resolve_regions(country.name) == [code] for code, country in load_countries().items())


def test_unknown_region_error_suggests_a_name_and_says_how_to_add_one():
    with pytest.raises(SettingsError, match=r"'Germny'.*germany.*--pattern.*countries\.toml"):
        resolve_regions("Germny")


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("[बाको]#", (("बा", "को"), "0123456789")),
        ("กี{2}", (("กี",), ("กี",))),
        ("(ab|C) [١-٣]", (("AB", "C"), " ", "١٢٣")),
    ],
)
def test_patterns_keep_multi_code_point_tokens_whole(pattern, expected):
    assert expand_pattern(pattern) == (expected,)


@pytest.mark.parametrize("pattern", ["(", "()", "(A|)", "(A B)", "[Z-A]", "\N{DEVANAGARI VOWEL SIGN AA}#"])
def test_invalid_patterns_are_rejected(pattern):
    with pytest.raises(SettingsError, match="pattern"):
        expand_pattern(pattern)


@pytest.mark.parametrize(
    ("left_to_right", "expected"),
    [
        (["٦", "٤", "٧", "ط", "ع", "ى"], "ىعط" + "٦٤٧"),
        (["١", "ه"], "ه" + "١"),
        (["٣", "٣", "ى", "١", "٢", "٧", "٣", "٨"], "۳۳" + "ی" + "۱۲۷۳۸"),
        (["5", "7", "8", "5", "أ", "7"], "5785" + "أ" + "7"),
        (["3", "9", "6", "2", "Y", "Б", "Я"], "3962\N{CYRILLIC CAPITAL LETTER U}БЯ"),
        (list("A123YX77"), "A123YX77"),
    ],
)
def test_text_has_the_scripts_code_points_and_reading_order(left_to_right, expected):
    assert compose_text(left_to_right) == expected


@pytest.mark.parametrize("code", ["ir", "eg", "tn", "cn", "kr", "jp", "th", "bd", "np"])
def test_script_is_recoverable_from_recogniser_classes(code):
    rng, country = RandomSampler(0), load_countries()[code]
    for _ in range(200):
        tokens = [token for token in sample_tokens(rng, rng.choose(country.patterns)) if token not in (GAP, ROW_BREAK)]
        assert infer_script(list(map(get_token_class, tokens))) == country.script


def test_district_ratio_favours_listed_codes():
    countries = load_countries()
    assert countries["uz"].compute_district_ratio("10Z224AA") == pytest.approx(0.97 / 0.14)
    assert countries["uz"].compute_district_ratio("11Z224AA") == pytest.approx(0.03 / 0.86)
    assert countries["hr"].compute_district_ratio("ŠI123A") == countries["hr"].compute_district_ratio("SI123A") > 10
    assert countries["hr"].compute_district_ratio("123A") == countries["br"].compute_district_ratio("ABC1234") == 1
