"""Text in a legacy encoding is read rightly with no flag, or refused with the doubt named."""

import subprocess
import sys

import pytest

from tests.tables.helpers import written
from tree2rules.errors import Error
from tree2rules.tables.formats.encodings import detected_encoding
from tree2rules.tables.formats.files import whole_grid
from tree2rules.tables.options import ReadOptions


def table(words):
    return "x,y\n" + "".join(f"{word},{'ab'[n % 2]}\n" for n, word in enumerate(words))


def column(folder, data, **options):
    return whole_grid(written(folder, data), ReadOptions(**options)).columns["x"].to_pylist()


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Москва"),
        ("cp1251", "да,нет"),
        ("koi8-r", "Москва,Казань,Самара"),
        ("shift_jis", "東京,大阪"),
        ("cp932", "はい,いいえ"),
        ("euc_jp", "はれ,くもり,あめ"),
        ("gbk", "青年,中年,老年"),
        ("gbk", "是,否"),
        ("big5", "台北市,高雄市,台中市"),
        ("cp949", "서울,부산,대구"),
        ("cp1253", "Αθήνα,Πάτρα"),
        ("cp1254", "kadın,Diyarbakır,İzmir"),
        ("cp1250", "Kraków,Wrocław,Białystok,Częstochowa"),
        ("cp1252", "Zürich,Genève"),
        ("cp1252", "José,María,Muñoz"),
        ("cp1252", "café"),
        ("cp1252", "£20,£35"),
        ("cp1252", "20 €,35 €"),
        ("cp1252", "20\u00a0€,35\u00a0€"),
        ("cp1252", "25°C,31°C"),
        ("cp1252", "it’s,a–b"),
        *((unicode, "Москва,東京") for unicode in ("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
    ],
)
def test_a_small_table_needs_no_flag(tmp_path, encoding, text):
    words = text.split(",")
    assert column(tmp_path, table(words).encode(encoding)) == words


def test_the_only_foreign_words_may_come_late(tmp_path):
    words = ["none"] * 50_000 + ["Москва", "Казань"]
    assert column(tmp_path, table(words).encode("cp1251")) == words


def test_an_accent_may_be_the_last_byte(tmp_path):
    assert column(tmp_path, "y,x\n1,café".encode("cp1252")) == ["café"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
@pytest.mark.parametrize("padding", range(3))
def test_the_sample_may_end_inside_a_character(encoding, padding):
    text = "x" * padding + "\n" + ("東京都の天気は晴れ、" * 25 + "\n") * 9000
    data = text.encode(encoding)
    assert detected_encoding("data.csv", data) == encoding


def test_a_close_call_is_refused_with_both_readings(tmp_path):
    data = table(["Muğla"]).encode("cp1254")
    with pytest.raises(Error, match=r"'Muðla' in cp1252.*encoding=") as caught:
        column(tmp_path, data)
    assert "'Muğla' in cp1254" in str(caught.value)
    assert column(tmp_path, data, encoding="cp1254") == ["Muğla"]


def test_text_that_resembles_no_language_is_not_taken_for_western(tmp_path):
    with pytest.raises(Error, match=r"does not show which encoding.*encoding="):
        detected_encoding("data.csv", b"x\n\xf7\xd7\xf7\xd7\xff\xfe")


def test_japanese_with_only_one_of_the_syllabaries(tmp_path):
    words = ["はい", "いいえ", "わからない", "どちらでもない"]
    assert column(tmp_path, table(words).encode("cp932")) == words


def test_the_preferred_encoding_settles_only_what_it_can_decode_and_is_not_unicode():
    assert detected_encoding("data.csv", table(["Muğla"]).encode("cp1254"), "cp1254") == "cp1254"
    assert detected_encoding("data.csv", table(["Muğla"]).encode(), "cp1254") == "utf-8"
    assert detected_encoding("data.csv", table(["Muğla"]).encode("utf-16"), "cp1254") == "utf-16"
    assert detected_encoding("data.csv", table(["нет"]).encode("cp1251"), "gbk") == "cp1251"
    assert detected_encoding("data.csv", table(["нет"]).encode("cp1251"), "utf-16") == "cp1251"
    with pytest.raises(Error, match="not a known text encoding"):
        detected_encoding("data.csv", b"\xe9", "nonesuch")


def test_utf_8_does_not_load_the_detector(tmp_path):
    script = (
        "import sys; from tree2rules.tables.training import read_table;"
        "read_table(sys.argv[1]); print('chardet' in sys.modules)"
    )
    path = written(tmp_path, table(["Zürich", "東京"]))
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True).strip() == "False"
