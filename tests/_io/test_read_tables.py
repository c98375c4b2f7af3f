"""Texts and pairs, as people save and type them."""

import csv
import gzip
import io
import json
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from skiso.datasets import fetch_sts17, fetch_stsb, fetch_tatoeba, read_pairs, read_texts
from tests.helpers import needs_data, write

HEADER = ["sentence1", "sentence2", "score"]
ROWS = [
    ["A man plays; a dog barks.", "A man, smiling, plays.", 4.5],
    ["NA", "null", 0.25],
    ["007", 'He said "no" twice.', 1.0],
    ["Él come pan.", "她在吃面包。", 3.75],
    ["The cat sleeps.", "A dog runs in the park.", 0.5],
]


def as_csv(rows, **options):
    file = io.StringIO()
    csv.writer(file, lineterminator="\n", **options).writerows(rows)
    return file.getvalue()


CLEAN = as_csv([HEADER, *ROWS])
COMMAS = [[a, b, str(score).replace(".", ",")] for a, b, score in ROWS]
FORMS = {
    "clean.csv": CLEAN,
    "no-header.csv": as_csv(ROWS),
    "windows.CSV": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old-mac.csv": CLEAN.replace("\n", "\r"),
    "decimal-commas.csv": as_csv([HEADER, *COMMAS], delimiter=";"),
    "decimal-commas-no-header.csv": as_csv(COMMAS, delimiter=";"),
    "declared.csv": "sep=|\n" + as_csv([HEADER, *ROWS], delimiter="|"),
    "title.csv": "Pairs for May,,\n,,\n" + CLEAN.replace("NA,", "\n  \nNA,") + ",,\n\n",
    "title-no-header.csv": "Pairs for May\n\n" + as_csv(ROWS),
    "reordered.csv": as_csv([["SCORE ", "Sentence 2", "Sentence_1"], *(r[::-1] for r in ROWS)]),
    "other-names.csv": as_csv([["frase", "otra frase", "nota"], *ROWS]),
    "index.csv": pd.DataFrame(ROWS, columns=HEADER).to_csv(),
    "index-no-header.csv": pd.DataFrame(ROWS).to_csv(header=False),
    "numbered-header.csv": pd.DataFrame(ROWS).to_csv(index=False),
    "quoted.tsv": as_csv([HEADER, *ROWS], delimiter="\t", quoting=csv.QUOTE_ALL),
    "typed.txt": "".join(f"{a}\t{b}\t{score}\n" for a, b, score in ROWS),
    "decomposed.csv": CLEAN.replace("É", "E\u0301").replace(
        "The cat sleeps", "The\xa0cat\xa0sleeps"
    ),
    "records.jsonl": "".join(json.dumps(dict(zip(HEADER, r, strict=True))) + "\n\n" for r in ROWS),
    "arrays.jsonl": "".join(json.dumps(row) + "\n" for row in ROWS),
    "array.json": pd.DataFrame(ROWS, columns=HEADER).to_json(orient="records", indent=1),
}


def assert_clean(pairs, scores):
    assert [[*pair, score] for pair, score in zip(pairs.tolist(), scores, strict=True)] == ROWS


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_clean_result(name):
    assert_clean(*read_pairs(write(name, FORMS[name])))


def test_binary_and_compressed_formats():
    pd.DataFrame(ROWS, columns=HEADER, index=[9, 3, 4, 1, 0]).to_parquet("pairs.parquet")
    Path("pairs.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    book = openpyxl.Workbook()
    book.active.append(["These pairs were graded in May."])
    sheet = book.create_sheet("data")
    for row in [["Pairs"], [], *([None, *row] for row in [HEADER, *ROWS[:2], [], *ROWS[2:]])]:
        sheet.append(row)
    book.save("pairs.xlsx")
    for name in "pairs.parquet", "pairs.csv.gz", "pairs.xlsx":
        assert_clean(*read_pairs(name))
    assert read_texts("pairs.xlsx", sheet="Sheet") == ["These pairs were graded in May."]
    book.copy_worksheet(sheet)
    book.save("pairs.xlsx")
    with pytest.raises(ValueError, match=r"sheets \['Sheet', 'data', 'data Copy'\]"):
        read_pairs("pairs.xlsx")


@pytest.mark.parametrize("separator", ",\t")
@pytest.mark.parametrize(
    "texts",
    [
        ['"Never closed', "plain", 'a "quoted" word', "plain too"],
        ['"Yes" she said', 'five feet 2"', "plain", '"'],
        ["plain", "plain too", "also plain", '"Never closed'],
    ],
)
def test_stray_quotes_stay_as_typed(texts, separator):
    lines = [f"text{separator}label", *(f"{text}{separator}x" for text in texts)]
    assert read_texts(write("quotes.csv", "\n".join(lines))) == texts


def test_quotes_that_would_swallow_rows():
    texts = ['"Opens here', "plain", 'closes here"']
    lines = ["text\tlabel", *(f"{text}\tx" for text in texts), "last one\ty"]
    assert read_texts(write("quotes.tsv", "\n".join(lines))) == [*texts, "last one"]
    with pytest.warns(UserWarning, match="Lines 2 to 4 are read as one row"):
        read_texts(write("quotes.csv", "\n".join(lines).replace("\t", ",")))


def test_long_and_many_lined_texts():
    texts = ["First, a title\n\nthen a body.", "word " * 100_000 + '"end"', "short"]
    assert read_texts(write("long.csv", as_csv([["text"], *([text] for text in texts)]))) == texts


def test_plain_lines_are_never_split():
    texts = ["text", "One, two", '"Three, four"', "NA", "a\u2028b; c"]
    assert read_texts(write("lines.txt", "\n\n".join(texts))) == texts
    assert read_texts("lines.txt", header=True) == texts[1:]
    assert read_texts(write("one.csv", "Text\nOne, two\nThree, four\n")) == [
        "One, two",
        "Three, four",
    ]


def test_other_columns_across_batches():
    rows = [
        [f"{i:04}", f"Text number {i}", "ab"[i % 2] * 2, ["EN", "id"][i % 2]] for i in range(5000)
    ]
    rows[4000][2] = "AA"
    with pytest.warns(UserWarning, match="'AA' as 'aa'"):
        data = read_texts(
            write("t.csv", as_csv([["ID", "Body", "Class", "Lang"], *rows])), as_bunch=True
        )
    assert data.texts == [row[1] for row in rows]
    assert data.ids.tolist() == [row[0] for row in rows]
    assert data.labels.tolist() == ["aa", "bb"] * 2500
    assert data.language.tolist() == ["en", "id"] * 2500


def test_a_value_that_is_a_column_name_is_data():
    rows = [["Selamat pagi semua", "id"], ["Good morning", "en"]] * 3
    data = read_texts(write("t.csv", as_csv(rows)), columns={"language": 2}, as_bunch=True)
    assert (len(data.texts), data.language[0]) == (6, "id")


SENTENCES = [f"Sentence number {i}, which has part {i}." for i in range(12)]
REVIEWS = ["Great phone", "Stocks fell today", "Bad battery life", "It rains again"]


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ("\n".join(SENTENCES), SENTENCES),
        (pd.Series(SENTENCES).to_csv(index=False), SENTENCES),
        (pd.Series(SENTENCES).to_csv(), SENTENCES),
        (pd.DataFrame({0: SENTENCES, 1: [0, 1] * 6}).to_csv(index=False), SENTENCES),
        (as_csv(zip(["review", "news"] * 2, REVIEWS, strict=True)), REVIEWS),
        (as_csv([["What a great phone", "review"], *([text, "news"] for text in REVIEWS)]), None),
        (pd.DataFrame({"source": "bbc", "text": REVIEWS, "target": 0}).to_csv(), REVIEWS),
        (pd.DataFrame({"doc": [5, 2, 9, 4], "headline": REVIEWS}).to_csv(index=False), REVIEWS),
        (pd.DataFrame({"text": REVIEWS, "label": [1, None, 0, 1]}).to_csv(), REVIEWS),
        ("word\ncat\ndog\n", ["cat", "dog"]),
    ],
    ids=range(10),
)
def test_headers_and_separators_are_not_imagined(content, texts):
    assert read_texts(write("t.csv", content)) == (texts or ["What a great phone", *REVIEWS])


@pytest.mark.parametrize("name", ["query_id", "year", "Unnamed: 0.1"])
def test_other_numbers_are_no_scores_and_queries_come_first(name):
    frame = pd.DataFrame({"body": SENTENCES[:4], name: [2020, 7, 7, 3], "the query": REVIEWS})
    pairs, scores = read_pairs(write("t.csv", frame.to_csv(index=False)))
    assert (pairs[:, 0].tolist(), scores) == (REVIEWS, None)


def test_shorter_rows_before_a_blank_one_are_no_title():
    line = "main-news\theadlines\t2016\t0001\t2.5\tIt rains.\tIt pours."
    content = "\n".join(["Title", "", line, "", *[f"{line}\tan author\tanother"] * 3])
    assert read_pairs(write("sts.tsv", content))[1].tolist() == [2.5] * 4


def test_nested_json_and_a_parquet_index():
    record = '{"translation": {"de": "Guten Tag", "en": "Good day"}}\n'
    assert read_pairs(write("t.jsonl", record * 2))[0].tolist() == [["Guten Tag", "Good day"]] * 2
    for orient in "columns", "index", "split", "table":
        frame = pd.DataFrame({"text": REVIEWS, "label": 1})
        assert read_texts(write("t.json", frame.to_json(orient=orient))) == REVIEWS
    pd.DataFrame({"text": REVIEWS}, index=[5, 3, 9, 1]).to_parquet("t.parquet")
    assert read_texts("t.parquet", as_bunch=True).ids.tolist() == ["5", "3", "9", "1"]


def test_options_settle_what_is_ambiguous():
    path = write(
        "t.csv", "titular,resumen\nLlueve en Lima,Mucha lluvia hoy.\nHace sol.,Un día claro.\n"
    )
    with pytest.raises(ValueError, match="could be column names or data"):
        read_texts(path)
    with pytest.raises(
        ValueError, match=r"2 columns could.*'titular' \('Llueve en Lima'\), 'resumen'"
    ):
        read_texts(path, header=True)
    assert read_texts(path, columns={"text": "Resumen"}) == ["Mucha lluvia hoy.", "Un día claro."]
    assert read_texts(path, header=False, columns={"text": 1})[0] == "titular"
    Path("old.txt").write_bytes("señal\n".encode("cp1252"))
    with pytest.warns(UserWarning, match="old.txt is not UTF-8, and is read as Windows-1252"):
        assert read_texts("old.txt") == ["señal"]
    with pytest.raises(ValueError, match=r"not all of it is utf-8 text.*encoding="):
        read_texts("old.txt", encoding="utf-8")
    assert read_texts("old.txt", encoding="cp1252") == ["señal"]


@pytest.mark.parametrize("header", ["title,maker", "artikel,marke"])
def test_a_first_row_that_stands_out_is_not_taken_for_data(header):
    path = write("t.csv", f"{header}\nOak desk,nord\nTall lamp,lux\nPine bed,nord\nRug,lux\n")
    with pytest.raises(ValueError, match="could be column names or data"):
        read_texts(path)
    assert read_texts(path, header=True) == ["Oak desk", "Tall lamp", "Pine bed", "Rug"]


def test_pairs_with_an_empty_side_are_skipped_on_request(monkeypatch):
    monkeypatch.setattr("skiso._io.blocks._ROWS", 2)
    rows = [["", "Alone.", 2], *ROWS[:3], ["Alone too.", " ", 1], *ROWS[3:]]
    with pytest.raises(ValueError, match="line 2 has an empty side, as 2 of the rows do"):
        read_pairs(path := write("t.csv", as_csv([HEADER, *rows])))
    with pytest.warns(UserWarning, match=r"Skipped 2 row\(s\)"):
        assert_clean(*read_pairs(path, skip_empty=True))


def test_the_sts_benchmark_quotes_nothing():
    line = 'main-news\theadlines\t2016\t0001\t2.5\t"It rains."\t"It pours."\n'
    assert (
        read_pairs(write("sts.csv", line * 2))[0].tolist() == [['"It rains."', '"It pours."']] * 2
    )


def test_an_empty_text_is_kept_and_reported():
    with pytest.warns(UserWarning, match="line 3, column 'text', is an empty text"):
        assert read_texts(write("t.csv", "id,text\n1,a b\n2,\n")) == ["a b", ""]
    with pytest.warns(UserWarning, match="is an empty text"):
        assert read_texts(write("t.csv", 'text\na b\n""\n\nc\n')) == ["a b", "", "c"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows of data"),
        ("a.csv", ",".join(HEADER), "no rows of data"),
        ("a.csv", CLEAN.replace("0.25", "n/a"), "line 3, column 'score', holds 'n/a'"),
        ("a.csv", CLEAN.replace("0.25", "nan"), "line 3, column 'score', holds 'nan'"),
        ("a.csv", CLEAN.replace("0.25", ""), "line 3, column 'score', has no number"),
        ("a.csv", CLEAN.replace("0.25", '"1,250"'), "decimals or thousands"),
        ("a.csv", CLEAN.replace("null", ""), "line 3 has an empty side.*skip_empty=True"),
        ("a.csv", CLEAN.replace("null", "a, b"), "line 3 has 4 cell"),
        ("a.csv", CLEAN.replace("null", "a\nb"), "line 3 has 2 cell"),
        ("a.csv", CLEAN + CLEAN, "line 7 repeats the header"),
        ("a.csv", CLEAN + "Total,,10\n", "line 7 looks like a row of totals"),
        ("a.csv", as_csv([[*row, 2.5] for row in ROWS]), "2 columns could hold the score"),
        ("a.csv", "text,label\nOne two,a\nThree four,b\n", "no column seems to hold the pairs'"),
        ("a.txt", "x" * 2**24, "past the limit"),
        ("a.jsonl", '{"text1": "a", "text2": "b"}\n{"text1": "a"\n', "line 2 is not valid JSON"),
        ("a.jsonl", '{"text1": "a", "text2": "b"}\n{"text1": "a"}\n', "line 2 has an empty side"),
        ("a.tsv", "query-id\tcorpus-id\tscore\nQ-1\tD-7\t1\nQ-2\tD-3\t2\n", "read_search"),
        ("a.tsv", "q1\t0\td7\t1\nq2\t0\td3\t2\n", "read_search"),
        ("a.csv", "qid,doc_id,rel\n1,17,1\n2,43,2\n", "read_search"),
        ("a.xlsx", CLEAN, "damaged, or not what its name says"),
        ("a.parquet", CLEAN, "Parquet"),
        ("a.pkl", CLEAN, "could run code"),
    ],
    ids=lambda value: value[:30],
)
def test_errors_name_the_file_and_the_cause(name, content, message):
    with pytest.raises(ValueError, match=f"Cannot read {name}: .*{message}"):
        read_pairs(write(name, content))


@needs_data
def test_public_files():
    data = Path(os.environ["SKISO_DATA"])
    benchmark = fetch_stsb("en")
    pairs, scores = read_pairs(data / "formats/sts-test.csv")
    lines = (data / "formats/sts-test.csv").read_text().splitlines()
    assert pairs.tolist() == [[own.strip() for own in line.split("\t")[5:7]] for line in lines]
    np.testing.assert_allclose(scores, benchmark.scores, atol=1e-3)
    for language in "es", "zh":
        pairs, scores = read_pairs(data / f"stsb-multi-mt/stsb-{language}-test.csv")
        assert pairs.ravel().tolist() == [text.strip() for text in fetch_stsb(language).texts]
    pairs, scores = read_pairs(data / "sts17/STS.input.track4b.es-en.txt")
    assert (pairs.ravel().tolist(), scores) == (
        [t.strip() for t in fetch_sts17("es-en-wmt").texts],
        None,
    )
    assert read_texts(data / "tatoeba/tatoeba.deu-eng.eng") == list(fetch_tatoeba("de").pairs[:, 1])
    for path in [*data.glob("clustering/*.csv"), *data.glob("wikipedia/*.csv")]:
        frame = pd.read_csv(path, dtype=str, keep_default_na=False)
        found = read_texts(path, as_bunch=True)
        expected = frame.iloc[:, -2].str.normalize("NFC").str.split().tolist()
        assert [text.split() for text in found.texts] == expected, path
        assert list(found.labels if "label" in frame else found.language) == list(frame.iloc[:, -1])
