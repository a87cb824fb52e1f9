"""What cannot be read gets one message, with the line, the cause and the remedy."""

import bz2
import gzip

import pytest

from naivete.files import decoding

ARFF = "@relation r\n@attribute a real\n@attribute y {x,z}\n"


@pytest.fixture
def refusal(naivete, save):
    def refusal(content, *options):
        save(content)
        model = save("the old model", "m")
        outcome = naivete("train", "data.csv", "--plain", "-o", "m", *options, code=2)
        assert (outcome.out, outcome.err.count("\n")) == ("", 1)
        assert model.read_text() == "the old model"
        return outcome.err

    return refusal


@pytest.mark.parametrize(
    ("content", "parts"),
    [
        ("", ["empty"]),
        ("a,y\n", ["a header but no rows"]),
        ("a,b,y\n1,2,x\n3,z\n", ["line 3", "2 cells", "header has 3", "--separator"]),
        ('a,y\n"1\n",x\n\n3,4,z\n5,x\n', ["line 5", "3 cells"]),
        ("1\n1,2,x\n3,4,z\n", ["line 1", "1 cell"]),
        ("c,y\n#fff,x\n#abc\n#000,z\n", ["line 3", "1 cell"]),
        ("name,y\nDoe, J,x\nRoe, K,z\n", ["line 1", "2 names", "quote"]),
        ("a,a,y\n1,2,x\n", ["line 1", "duplicate", "'a'"]),
        ('a,y\n1,x\n2,"z\n3,x\n', ["line 3", "quote", "Close it"]),
        ("a;y\n7;x\n1,234;z\n", ["line 3", "'1,234'", "--decimal"]),
        ("a;y\n7;x\n1.234;z\n", ["line 3", "'1.234'", "--decimal"]),
        ("a;y\n1.5;x\n2.5;x\n3,5;z\n", ["line 4", "'3,5'", "--decimal"]),
        ("a,y\n01/01/2024,x\n01/02/2024,z\n", ["line 3", "day and month", "--dates day-first"]),
        ("a,y\n24-01-05,x\n24-02-28,z\n", ["line 2", "--dates year-first"]),
        ("a,y\n1.5,x\n#DIV/0!,z\n2.5,x\n", ["line 3", "'#DIV/0!'", "--missing"]),
        ("a,y\n$5,x\n€6,z\n", ["line 3", "'$5' and '€6'"]),
        ("a,y\n50%,x\n0.25,z\n", ["line 3", "'50%' and '0.25'"]),
        ("y,state\nx,done\nz,done\nx,done\n", ["--target", "candidates are 'y'."]),
        ("a,y\n1,0.5\n2,0.7\n", ["--target"]),
        ('{"a":1}\n{"a":\n', ["line 2", "not valid JSON"]),
        ('[\n{"a":1},\n]', ["line 3", "not valid JSON"]),
        ('[{"a":1,"a":2}]', ["duplicate", "'a'"]),
        ('[[1,2,"x"],[2,"z"]]', ["row 2", "3 cells"]),
        pytest.param('{"a":' * 5000 + "1" + "}" * 5000, ["nested too deeply"], id="deep"),
        (gzip.compress(b"PAR1\x15", mtime=0), ["damaged"]),
        ("[]", ["no rows"]),
        (ARFF, ["@data"]),
        (ARFF + "@data\n1,x,{2}\n", ["line 5", "--weight"]),
        (ARFF + "@data\nhigh,x\n", ["line 5", "'high'"]),
        ("<!DOCTYPE html>\n<p>Not found</p>\n", ["web page"]),
        (b"%PDF-1.4\n", ["not a table"]),
        (b"PK\x03\x04....", ["zip archive or a workbook", "damaged"]),
        (b"PAR1\x15\x04", ["damaged"]),
        (b"\x28\xb5\x2f\xfd....", ["compressed", "Unpack"]),
        (bz2.compress(b"a,y\n1,x\n")[:-9], ["cut short"]),
        (gzip.compress(b"a,y\n1,x\n", mtime=0)[:-9], ["cut short"]),
        ("a,y\n1,x\n".encode("utf-16-le"), ["--encoding"]),
        (("a,y\n" + "Genève,x\n" * 400).encode() + b"caf\xe9,z\n", ["line 402", "--encoding"]),
    ],
)
def test_bad_files(refusal, content, parts):
    message = refusal(content)
    assert [part for part in parts if part not in message] == [], message


@pytest.mark.parametrize(
    ("option", "part"),
    [
        ("--encoding=klingon", "no encoding 'klingon'"),
        ("--encoding=ascii", "not text in ascii"),
        ("--separator=;;", "one character"),
        ("--skip=-1", "negative"),
        ("--dates=soon", "'day-first'"),
        ("--format=parquet", "damaged"),
        ("--target=why", "no target column 'why'"),
        ("absent.csv", "no file 'absent.csv'"),
    ],
)
def test_bad_options(refusal, option, part):
    assert part in refusal("a,y\né,x\n", option)


def test_files_with_other_columns(refusal, save):
    save("b,y\n1,x\n", "other.csv")
    assert "'other.csv': its columns differ" in refusal("a,y\n1,x\n", "other.csv")


def test_too_many_columns(refusal):
    assert "100,001 columns, and the limit is 100,000" in refusal("1," * 100_000 + "x\n")


def test_too_many_classes(refusal):
    rows = "".join(f"1,c{n}\n" for n in range(100_001))
    assert "limit is 100,000 classes" in refusal("a,y\n" + rows, "--target", "y")


def test_too_long_a_line(refusal, read, monkeypatch, small_blocks):
    monkeypatch.setattr(decoding, "LONGEST_ROW", 2**19)
    assert "line 3: the line is longer than the limit" in refusal("a,y\n1,x\n" + "z" * 2**20)
    assert read('[{"a":"%s"}]' % ("z" * 2**20))["a"] == ["z" * 2**20]  # A document is no line.
