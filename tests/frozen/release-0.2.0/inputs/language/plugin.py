import rubric


@rubric.condition
def has_tool(events, name, at_least=1, *, ok=True):
    return sum(event["name"] == name and event["ok"] == ok for event in events) >= at_least


@rubric.condition
def answers(kind):
    if kind == "raises":
        raise ValueError(kind)
    return {"true": True, "false": False, "none": None, "other": "yes"}[kind]
