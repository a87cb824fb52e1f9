"""Where the table is, and how its cells are set apart."""

import pytest

AB = {"a": [1, 2], "b": ["x", "y"]}


@pytest.mark.parametrize(
    "content",
    [
        " a | b \n---+---\n 1 | x\n 2 | y\n(2 rows)\n",
        "a    b\n---  ---\n1    x\n2    y\n",
        "a\t\tb\n1\t\tx\n2\ty\n",
        "# a b\n1 x\n2 y\n",
        "sep=;;\na;b\n1;x\n2;y\n",
        "a,b\n1,x\n2,y\n\nSource: our own survey\n",
        "a,b\n1,x\n# checked\n2,y\n\x1a",
        "\ufeffa,b\n1,x\n\ufeffa,b\n2,y\n",
        "a,b\n1,x\n\na,b\n2,y\n",
        "```\na,b\n1,x\n2,y\n```\n",
        '{"a":{"0":1,"1":2},"b":{"0":"x","1":"y"}}',
        '{"a":{"p":1,"q":2},"b":{"p":"x","q":"y"}}',
        '{"0":{"a":1,"b":"x"},"1":{"a":2,"b":"y"}}',
        '{"columns":["a","b"],"index":[0,1],"data":[[1,"x"],[2,"y"]]}',
        '{"a":[1,2],"b":["x","y"]}',
        '{"errors":[],"result":{"rows":[{"a":1,"b":"x"},{"a":2,"b":"y"}]}}',
        '[["a","b"],[1,"x"],[2,"y"]]',
        '["a","b"]\n[1,"x"]\n[2,"y"]\n',
        '{\n "a":1,"b":"x"\n}\n{\n "a":2,"b":"y"\n}\n',
        '```json\n{"a":1,"b":"x"}\n{"a":2,"b":"y"}\n```\n',
        "@relation r\n@attribute a real\n@attribute b {x,y}\n@data\n01\tx % one\n{0 02, 1 y}\n",
    ],
)
def test_same_table(read, content):
    assert read(content) == AB


@pytest.mark.parametrize(
    ("content", "table"),
    [
        ("| a | b |\n|---|---|\n| 1 | x |\n| 2 | y |\n", {"column_1": [None, None], **AB}),
        ("x\n1,5\n2,25\n", {"x": [1.5, 2.25]}),
        ("city\nNew York\nSan Diego\nRome\n", {"city": ["New York", "San Diego", "Rome"]}),
        ("a,\n1,x\n2,y\n", {"a": [1, 2], "column_2": ["x", "y"]}),
        ("h,c\ncm,\n170,a\n180,b\n", {"h": [170, 180], "c": ["a", "b"]}),
        ("k,n\na,1\nb,2\nTotal,3\n", {"k": ["a", "b"], "n": [1, 2]}),
        ("k,n\nnone,1\npartial,2\ntotal,1\n", {"k": ["none", "partial", "total"], "n": [1, 2, 1]}),
        ('a,b\n"say \\"hi\\", ok",1\nc,2\n', {"a": ['say "hi", ok', "c"], "b": [1, 2]}),
        ('a,b\n"C:\\",1\n5" pipe,2\n', {"a": ["C:\\", '5" pipe'], "b": [1, 2]}),
        ('"a"\n"p" 5\n"q" 6\n', {"row_names": ["p", "q"], "a": [5, 6]}),
        ("a,b\n1,x\ty\n2,x\tz\n", {"a": [1, 2], "b": ["x\ty", "x\tz"]}),
        ("PAR1,PAR2\n1,2\n", {"PAR1": [1], "PAR2": [2]}),
        ('{"a":"\\ud83d!"}', {"a": ["\ufffd!"]}),
    ],
)
def test_other_tables(read, content, table):
    assert read(content) == table


@pytest.mark.parametrize(
    ("content", "first_name", "n_rows"),
    [
        ("red,big\nblue,small\nred,small\n", "column_1", 3),
        ("colour,size\nblue,small\nred,big\nred,small\n", "colour", 3),
        ("5 Jan 2024,a\n7 Feb 2024,b\n", "column_1", 2),
        ("spam\tWin a prize\nham\tsee you at 5\nham\tOk he said so\n", "column_1", 3),
        ("Old votes,,\n,,\ny,n,a\nn,n,b\ny,y,a\n", "column_1", 3),
        ("1,,\n1,2,x\n3,4,y\n", "column_1", 3),
        ("id,400,410,420\n1,0.5,0.6,0.7\n2,0.1,0.2,0.3\n", "id", 2),
        ("1,2,class\n5,6,a\n1,2,b\n", "1", 2),
        ("shop,2024-01-01,2024-02-01\nq,1,2\nr,3,4\n", "shop", 2),
    ],
)
def test_header_or_data(read, content, first_name, n_rows):
    name, cells = next(iter(read(content).items()))
    assert (name, len(cells)) == (first_name, n_rows)


def test_options_override_the_layout(read):
    assert read("p:q\na:b\n1:x\n2:y\n", separator=":", skip=1) == AB
    assert read("1,2\n3,4\n", header=True) == {"1": [3], "2": [4]}
    assert read("a,b\nc,d\n", header=False) == {"column_1": ["a", "c"], "column_2": ["b", "d"]}
    assert read("a\nŁódź\n".encode("latin2"), encoding="latin-2") == {"a": ["Łódź"]}
    assert read("\ufeffa,b\n1,x\n2,y\n".encode("utf-16-be"), encoding="utf-16") == AB


def test_messages_stay_as_written(read):
    texts = [
        '"Go until we are there',
        'Free entry, he said to me"',
        "See you at home",
        "see you at home",
    ]
    labels = ["ham", "spam", "ham", "ham"]
    content = "".join(f"{label}\t{text}\n" for label, text in zip(labels, texts))
    assert read(content) == {"column_1": labels, "column_2": texts}


def test_a_quote_inside_a_cell_stays_as_it_is(read):
    assert read('n,path\n1,a\n2,b\n3,C:\\"x\n')["path"] == ["a", "b", 'C:\\"x']


@pytest.mark.parametrize(
    ("encoding", "towns"),
    [
        ("cp1252", ["café", "tea"]),
        ("cp1252", ["Genève", "Málaga", "Zürich"]),
        ("cp1251", ["Москва", "Казань", "Новосибирск"]),
        ("gb18030", ["北京市", "上海市", "广州市", "深圳市"]),
        ("cp932", ["東京都", "さいたま市", "大阪府"]),
        ("cp949", ["서울특별시", "부산광역시", "대구광역시"]),
    ],
)
def test_encodings_that_spreadsheets_save_in(read, encoding, towns):
    content = "town,rank\n" + "".join(f"{town},{rank}\n" for rank, town in enumerate(towns * 20))
    assert read(content.encode(encoding))["town"] == towns * 20
