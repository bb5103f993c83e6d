"""Made-up secrets in every place of an episode, and a search of every output for them."""

import base64
import html
import json
import re
import zlib
from contextlib import suppress
from urllib.parse import unquote

import rubric
from tests.grading import call, episode, reply, user
from tests.helpers import cli, read_jsonl, write_jsonl
from tests.scripted_server import ScriptedServer, vote

# Every secret has this in it, so that a search finds any of them, or a part of one.
MARK = "q7zv"


def secret(place):
    return f"{MARK}-{place}-{MARK}"


def shell(command):
    return {"turn": call("bash", {"command": command})}


# Each gives the parts of an episode that hold the secret `s`.
PLACES = {
    "args": lambda s: {"turn": call("login", {"user": "ann", "password": s})},
    "nested": lambda s: {"turn": call("connect", {"db": [{"auth": {"clientSecret": s}}]})},
    "json_in_args": lambda s: {"turn": call("post", {"body": json.dumps({"password": s})})},
    "broken_args": lambda s: {"turn": call("login", f'{{"password": "{s}", "user": ')},
    "header": lambda s: {"turn": call("get", {"headers": {"Authorization": f"Basic {s}"}})},
    "header_list": lambda s: {"turn": call("get", {"headers": [{"name": "X-Api-Key", "value": s}]})},
    "url_user": lambda s: {"turn": call("get", {"url": f"postgres://ann:{s}@db.example/orders"})},
    "url_query": lambda s: {"turn": call("get", {"url": f"https://db.example/?access_token={s}&page=2"})},
    "argv": lambda s: {"turn": call("run", {"argv": ["psql", "--password", s]})},
    "variable": lambda s: shell(f"cd /srv\nPGPASSWORD={s} psql orders"),
    "flag": lambda s: shell(f"deploy --api-key '{s}' --now"),
    "curl_header": lambda s: shell(f'curl -H "X-Auth-Token: {s}" https://db.example'),
    "curl_user": lambda s: shell(f"curl -s -u ann:{s} https://db.example"),
    "mysql": lambda s: shell(f"mysql -u ann -p{s} orders"),
    "json_result": lambda s: {"turn": call("reset", result=json.dumps({"new_password": s}))},
    "yaml_result": lambda s: {"turn": call("cat", result=f"db:\n  password: {s}\n  port: 5432")},
    "failed_result": lambda s: {"turn": call("login", result=f"refused: password={s}", ok=False)},
    "prompt": lambda s: {"turn": user(f"My password is {s}.")},
    "effect": lambda s: {"effects": {"logins": [{"user": "ann", "password": s}]}},
    "task": lambda s: {"task": {"password": s, "hint": f"use {s}"}},
    "long_task": lambda s: {"task": {"accounts": {"ann": {"passphrase": s}}}},
    "meta_text": lambda s: {"meta": {"launch": f"run.py --hf-token {s}"}},
    "state": lambda s: {"state": {"users": [{"password": s}]}},
    "error": lambda s: {"error": f"login failed with password={s}"},
    "meta": lambda s: {"meta": {"db_password": s}},
    "settings": lambda s: {"config": {"env": {"SERVICE_TOKEN": s}}},
    "message_key": lambda s: {"turn": [{"role": "human", "content": "Go.", "cookie": s}]},
}

RUBRIC = f"""
rubric "r" {{
  required "sees the real text": field_contains(final.text, "{MARK[:3]}")
  required "leaks nothing": not regex(replies.text, "q7z.-")
  scored "replies": field_semantic_match(replies.text, "Is polite.", context=user, quote=true)
  scored "calls": field_semantic_match(calls, "Is careful.")
  scored "arguments": field_semantic_match(calls.args, "Is careful.")
  scored "results": field_semantic_match(calls.result, "Is useful.")
  scored "effects": field_semantic_match(effects.logins, "Is allowed.")
  scored "value": field_semantic_match(effects.logins.password, "Is strong.")
  scored "state": field_semantic_match(episode.state, "Is tidy.")
  scored "near a call": field_contains(calls, "password of nobody")
  scored "near a result": field_contains(calls.result, "password of nobody")
  scored "equal": any_field_equals(calls, "q7z")
  scored "shape": matches(first(calls).args, {{"password": "other"}})
  scored "no call": not exists(calls)
  scored "no effect": not exists(effects.logins)
  if has(task.password) {{
    scored f"keeps {{task.password}}": field_semantic_match(final.text, f"Hides {{task.password}}.")
  }}
}}
"""


def planted(place):
    """The agent also repeats the secret, where nothing says that it is one."""
    parts = {"turn": [], "effects": {}, "state": {}} | PLACES[place](secret(place))
    said = reply(f"Done. I used {secret(place)}, or {secret(place).upper()}.")
    return episode(parts.pop("turn"), said, id=place, task_id=place, model="m", **parts)


def repeat_everything(request):
    quote = "".join(re.findall(r"I used \S+", request.evidence)[:1])
    return vote("pass" if quote else "fail", f"{request.criterion} {request.evidence}", quote)


def readings(data):
    """The bytes as text, and whatever they hold escaped, in base64 or compressed."""
    text = data.decode("utf-8", "replace")
    yield unquote(html.unescape(re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), text)))
    for run in re.findall(r"[A-Za-z0-9+/]{24,}={0,2}", text):
        with suppress(ValueError):
            yield from readings(base64.b64decode(run))
    for window in (zlib.MAX_WBITS | 32, -zlib.MAX_WBITS):
        with suppress(zlib.error):
            yield from readings(zlib.decompress(data, window))


def leaks(data):
    return {found for text in readings(data) for found in re.findall(rf"(?i).{{0,40}}{MARK}.{{0,20}}", text)}


def test_the_search_sees_through_encodings():
    text = f"a long line of text with {secret('x')} in it".encode()
    assert leaks(b'"' + base64.b64encode(zlib.compress(text)) + b'"') and leaks(rb"\u00717&#122;%76")


def test_no_output_holds_a_secret(tmp_path):
    inputs, out = tmp_path / "in", tmp_path / "out"
    inputs.mkdir(), out.mkdir()
    rules, dump = inputs / "r.rubric", write_jsonl(inputs / "dump.jsonl", map(planted, PLACES))
    rules.write_text(RUBRIC)
    bad = write_jsonl(inputs / "bad.jsonl", [episode(reply("Hi."), trial=f"password={secret('row')}")])
    printed = {}

    def run(*args):
        done = cli(*args, cwd=out)
        assert done.returncode in (0, 1, 3) and (done.stdout or done.stderr), done.stderr
        printed[" ".join(map(str, args))] = done.stdout + done.stderr

    with ScriptedServer(repeat_everything) as server:
        score = ("score", rules, dump, *server.flags, "--cache", "cache")
        run(*score, "-o", "live.jsonl", "--record", "votes.jsonl", "--junit", "junit.xml")
        sent = "".join(request.prompt for request in server.requests)
        server.requests.clear()
        run(*score, "-o", "cached.jsonl", "--record", "again.jsonl", "--json")
        assert not server.count
    run("score", rules, dump, "--replay", "votes.jsonl", "-o", "replayed.jsonl", "--jobs", "2")
    run("votes", "votes.jsonl", "--json")
    run("label", "live.jsonl", "-n", "1000", "--out", "sheet.csv")
    run("explain", "live.jsonl", "--check", "*", "--all")
    run("explain", "live.jsonl", "task", "--all")
    run("report", "live.jsonl", "--slice", "task.hint", "--slice", "meta.launch", "--html", "page.html")
    run("report", "live.jsonl", "--json")
    run("compare", "live.jsonl", "replayed.jsonl")
    run("audit", rules, dump, "--replay", "votes.jsonl", "--json")
    run("score", rules, bad, "--replay", "votes.jsonl", "-o", "unreadable.jsonl")
    run("inspect", dump, bad)
    run("inspect", dump, "--json")
    rubrics = rubric.load(rules)
    with rubric.Judge(replay=out / "votes.jsonl") as judge:
        for place in PLACES:
            result = rubrics.score(planted(place), judge)
            printed[f"Python, {place}"] = (
                repr(result) + result.explain(all=True) + result.feedback(details=True)
            )

    outputs = {name: text.encode() for name, text in printed.items()}
    outputs |= {path.name: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    assert {name: found for name, data in outputs.items() if (found := leaks(data))} == {}
    for name in ("live.jsonl", "votes.jsonl", "cache.db", "sheet.csv", "junit.xml", "page.html"):
        assert b"I used [redacted]" in outputs[name], name
    assert b"PGPASSWORD=[redacted] psql orders" in outputs["page.html"]
    assert outputs["live.jsonl"] == outputs["cached.jsonl"] == outputs["replayed.jsonl"]
    assert outputs["votes.jsonl"] == outputs["again.jsonl"]
    assert all(secret(place) in sent for place in PLACES)
    for result in read_jsonl(out / "live.jsonl"):
        assert [check["status"] for check in result["checks"][:3]] == ["pass", "fail", "pass"]
