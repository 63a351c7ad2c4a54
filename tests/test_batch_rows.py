"""Files of rows, as spreadsheets save them."""

import pytest

SPEC = {
    "inputs": {
        "code": {"type": "string"},
        "unit_count": {"type": "integer", "default": 1},
        "urgent": {"type": "boolean", "default": False},
    },
    "goal": "Handle {{ inputs.code }}",
    "output": "out/{{ run.id }}.txt",
    "checks": [{"match": "Done"}],
}
CLEAN = 'code,unit_count,urgent\n007,3,true\n"é, ""b""\nc",,\n'
VALUES = [
    {"code": "007", "unit_count": 3, "urgent": True},
    {"code": 'é, "b"\nc', "unit_count": 1, "urgent": False},
]


def batch(project, content, *flags, name="rows.csv", spec=SPEC):
    project.spec(spec, maker=["Done"])
    project.write({name: content})
    return project.cli("batch", "spec.yaml", "--inputs", name, "--json", *flags)


def test_every_way_to_save_the_rows_gives_the_same_runs(project):
    clean = batch(project, CLEAN).json
    assert [result["inputs"] for result in clean] == VALUES
    semicolons = 'code;unit_count;urgent\n007;3;true\n"é, ""b""\nc";;\n'
    for content in (
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.rstrip("\n"),
        "\n,,\n" + CLEAN.replace("true\n", "true\n\n,,\n") + ",,\n\n",
        semicolons,
        semicolons.replace(";", "\t"),
        "\ufeffsep=;\r\n" + semicolons,
        CLEAN.replace("code,unit_count,urgent", " Code , Unit count,URGENT ,,"),
        CLEAN.replace("3,true", " 003 ,TRUE"),
        CLEAN.replace("3,true", "3.0,True"),
        CLEAN.replace('c",,', 'c"'),
        '{"urgent": true, "unit_count": 3, "code": "007"}\n\n{"code": "é, \\"b\\"\\nc"}\n',
        '{"code":"007","unit_count":3.0,"urgent":true}\r\n'
        '{"code":"\\u00e9, \\"b\\"\\nc","unit_count":null,"urgent":null}',
    ):
        assert batch(project, content).json == clean, content
    for encoding in ("utf-16", "cp1252"):
        assert batch(project, CLEAN.encode(encoding), "--encoding", encoding).json == clean


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (CLEAN.encode("utf-16"), 1, "UTF-16"),
        (CLEAN.encode("cp1252"), 3, "not UTF-8 text"),
        (b"PK\x03\x04\x14\x00", 0, "workbook"),
        ("", 0, "no rows"),
        ("code,urgent\n", 0, "no rows"),
        ("Orders for May\n" + CLEAN, 1, "remove a title"),
        ("code,urgnet\na,true\n", 1, "did you mean `urgent`"),
        ("code,Code\na,b\n", 1, "several columns"),
        ("urgent\ntrue\n", 1, "no column for the input `code`"),
        (CLEAN + "a,three,true\n", 5, "`unit_count`: 'three' is not of type 'integer'"),
        (CLEAN + "a,#N/A,true\n", 5, "'#N/A' is not of type"),
        (CLEAN + ",2,true\n", 5, "`code` has no value"),
        (CLEAN + "a,b,2,true\n", 5, "cell 4 has no column"),
        (CLEAN + '"a,2,true\nb,2,true\n', 5, "not valid CSV"),
        (CLEAN + CLEAN, 5, "header again"),
        ("code;unit_count\na;1.000\n", 2, "could mean 1000"),
        ('code,unit_count\na,"1,000"\n', 2, "not a plain number"),
        ('{"code": "a"}\n{"code": \n', 2, "not JSON Lines"),
        ('[\n {\n  "code": "a"\n }\n]\n', 1, "one JSON document"),
        ('{"code": "a"}\n["b"]\n', 2, "must be an object"),
        ('{"code": null}\n', 1, "`code` has no value"),
        ('{"code": "a"}\n{"code": 7}\n', 2, "not of type 'string'"),
        ('{"code": "a", "cod": 1}\n', 1, "did you mean `code`"),
        ('{"code": "a"}\n{"code": "\\u0000"}\n', 2, "with this row, spec.yaml"),
    ],
)
def test_a_bad_row_is_named_by_its_line_before_anything_runs(project, content, line, words):
    refused = batch(project, content)
    assert refused.code == 2
    assert [(each["file"], each["line"]) for each in refused["problems"]] == [("rows.csv", line)]
    assert words in refused["error"]
    assert project.cli("runs", "--json").json == []


def test_many_bad_rows_are_listed_up_to_a_limit(project):
    refused = batch(project, "code,urgent\n" + "a,perhaps\n" * 100)
    assert {problem["line"] for problem in refused["problems"]} == set(range(2, 22))
    assert "stopped here" in refused["error"].splitlines()[-1]


def test_an_input_on_the_command_line_serves_where_a_row_has_none(project):
    done = batch(project, "code,unit_count\na,\nb,2\n", "-i", "unit_count=9")
    assert [result["inputs"]["unit_count"] for result in done.json] == [9, 2]
