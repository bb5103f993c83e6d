"""`matches_schema`."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from jsonschema_specifications import REGISTRY as META_SCHEMAS

from rubric.evaluation.functions.schema_keywords import ignored_parts
from tests.grading import call, check_of, checked, episode, reply

CONDITION = "matches_schema(task.value, task.schema)"


def check(value, schema, expression=CONDITION, cells=()):
    untyped = [{"path": ["task", *path], "text": text, "value": json.loads(text)} for *path, text in cells]
    return check_of(
        expression, episode(reply("ok"), task={"value": value, "schema": schema}, untyped=untyped)
    )


def statuses(value, schema, cells=()):
    return [check(value, schema, prefix + CONDITION, cells)["status"] for prefix in ("", "not ")]


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        ({"type": "integer"}, 1.0, True),
        ({"required": ["a"]}, {"a": None}, {}),
        ({"multipleOf": 0.01}, 19.99, 0.001),
        ({"format": "date"}, "2024-02-29", "2023-02-29"),
        ({"format": "email"}, "a@example.com", "a"),
        ({"format": "int32", "type": "number"}, 1, "1"),
        ({"pattern": "^(a+)+$"}, "aa", "a" * 5000 + "!"),
        (
            {"patternProperties": {"^(a+)+$": {}}, "additionalProperties": False},
            {"a": 1},
            {"a" * 5000 + "!": 1},
        ),
        ({"$defs": {"n": {"type": "number"}}, "items": {"$ref": "#/$defs/n"}}, [1], ["1"]),
        ({"$schema": "http://json-schema.org/draft-07/schema#", "items": [{"const": 1}]}, [1, 2], [2]),
        ({"$ref": "#", "type": "number"}, 1, "1"),
    ],
)
def test_validation(schema, valid, invalid):
    assert statuses(valid, schema) + statuses(invalid, schema) == ["pass", "fail", "fail", "pass"]


@pytest.mark.parametrize(
    "schema",
    [
        {"type": "text"},
        {"required": "a"},
        {"pattern": "(?=a)"},
        {"properties": {"unused": {"$ref": "#/$defs/none"}}},
        {"minimum": float("nan")},
        {"const": "\ud800"},
        '{"type": "object"}',
        [],
    ],
)
def test_a_bad_schema_is_a_fault(schema):
    assert statuses({}, schema) == ["error", "error"]


@pytest.mark.parametrize("item", [float("nan"), float("inf"), "\ud800"], ids=ascii)
def test_a_value_that_is_not_json_is_a_fault(item):
    assert statuses([item], {"items": {"type": ["null", "string"], "minLength": 1}}) == ["error", "error"]


def test_nothing_is_fetched(tmp_path):
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"{}")

    (path := tmp_path / "schema.json").write_text("{}")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/schema.json"
        schemas = [
            {"$ref": url},
            {"$ref": path.as_uri()},
            {"$schema": url},
            {"$id": url, "$ref": "other.json"},
        ]
        found = [statuses(1, schema) for schema in schemas]
        server.shutdown()
    assert (found, requests) == ([["error", "error"]] * 4, [])


@pytest.mark.parametrize(
    ("rule", "status"),
    [
        ({"type": "number", "minimum": 3}, "pass"),
        ({"type": "string", "maxLength": 4}, "pass"),
        ({"anyOf": [{"const": "3.10"}, {"type": "null"}]}, "pass"),
        ({"minimum": 4}, "fail"),
        ({"type": "string", "maxLength": 3}, "fail"),
    ],
)
def test_a_cell_is_a_number_or_text(rule, status):
    schema = {"properties": {"a": rule, "b": {"type": "integer"}}}
    assert (
        check({"a": "3.10", "b": "7"}, schema, cells=[("value", "a", "3.10"), ("value", "b", "7")])["status"]
        == status
    )


def test_a_cell_in_a_schema_has_the_type_of_its_keyword():
    schema = {"maximum": "3.10", "enum": ["3.10"], "required": ["7"]}
    cells = [("schema", "maximum", "3.10"), ("schema", "enum", 0, "3.10"), ("schema", "required", 0, "7")]
    assert [check(value, schema, cells=cells)["status"] for value in (3.1, "3.10", 3)] == [
        "pass",
        "pass",
        "fail",
    ]


def test_a_failure_names_the_path_and_the_rule():
    found = check(
        {"items": [{"qty": 0}]}, {"properties": {"items": {"items": {"properties": {"qty": {"minimum": 1}}}}}}
    )
    assert "`items[0].qty` violates the schema's rule `minimum`" in found["reason"]
    assert (found["expected"], found["closest"]) == ("minimum: 1", "0")


@pytest.mark.parametrize(
    "schema", [{"properties": {"password": {"maxLength": 3}}}, {"anyOf": [{"type": "null"}]}]
)
def test_a_failure_hides_secrets(schema):
    run = episode(call("log_in", {"password": "correct horse"}))
    found = check_of(f"matches_schema(first(calls).args, {json.dumps(schema)})", run)
    assert found["status"] == "fail"
    assert "horse" not in str(found)


def test_a_bad_schema_in_the_rubric_is_found_before_grading():
    [mistake] = checked('rubric "r" { required "c": matches_schema(task, {"type": "text"}) }').mistakes
    assert mistake.message.startswith("bad schema")


@pytest.mark.parametrize(
    ("schema", "meant"),
    [
        ({"requried": ["a"]}, "required"),
        ({"additional_properties": False}, "additionalProperties"),
        ({"properties": {"a": {"minlength": 1}}}, "minLength"),
        ({"anyOf": [{"items": {"enums": [1]}}]}, "enum"),
        ({"$defs": {"a": {}}, "ref": "#/$defs/a"}, "$ref"),
        ({"format": "datetime"}, "date-time"),
    ],
)
def test_a_misspelt_name_in_a_schema_is_a_fault(schema, meant):
    assert statuses({}, schema) == ["error", "error"]
    assert f"did you mean `{meant}`?" in check({}, schema)["reason"]


@pytest.mark.parametrize(
    "schema",
    [
        {"nullable": True, "example": 1, "note": "a", "optional": True, "x-type": 1},
        {"properties": {"requried": {}}, "default": {"minlength": 1}, "enum": [{}, {"tpye": 1}]},
    ],
)
def test_extensions_and_data_in_a_schema_are_no_misspellings(schema):
    assert statuses({}, schema) == ["pass", "fail"]


@pytest.mark.parametrize(
    ("schema", "names"),
    [
        ('{"type": "object", "quantity": {"type": "integer"}}', ["quantity"]),
        ('{"properties": {"a": {"min": task.low, "format": "url"}}}', ["min", "url"]),
        ('{"properties": {"min": {"minimum": task.low}}, "x-owner": "me"}', []),
    ],
)
def test_what_a_schema_in_the_rubric_ignores_gets_one_warning(schema, names):
    checks = 'required "a": matches_schema(task.a, schema) required "b": matches_schema(task.b, schema)'
    mistakes = checked(f'rubric "r" {{ let schema = {schema} {checks} }}').mistakes
    assert [each.message.split("`")[1] for each in mistakes] == names
    assert all(each.severity == "warning" for each in mistakes)


def test_every_keyword_of_the_supported_drafts_is_known():
    drafts = [uri for uri in META_SCHEMAS if "draft-03" not in uri]
    keywords = {name: {} for uri in drafts for name in META_SCHEMAS.contents(uri).get("properties", ())}
    assert len(keywords) > 50 and not list(ignored_parts(keywords))
