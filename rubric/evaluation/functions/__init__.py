"""The built-in functions of the rubric language.

`FUNCTIONS` maps each name to its `Function`. To add one, write its file and list it here. `searching` holds
helpers for the functions that search values.
"""

from rubric.evaluation.function import Function
from rubric.evaluation.functions.any_field_equals import ANY_FIELD_EQUALS
from rubric.evaluation.functions.containers import CONTAINER_FUNCTIONS
from rubric.evaluation.functions.count import COUNT
from rubric.evaluation.functions.exists import EXISTS
from rubric.evaluation.functions.field_contains import FIELD_CONTAINS
from rubric.evaluation.functions.field_semantic_match import FIELD_SEMANTIC_MATCH
from rubric.evaluation.functions.field_semantic_score import FIELD_SEMANTIC_SCORE
from rubric.evaluation.functions.first_last import FIRST, LAST
from rubric.evaluation.functions.has import HAS
from rubric.evaluation.functions.in_order import IN_ORDER
from rubric.evaluation.functions.json_text import IS_JSON, JSON
from rubric.evaluation.functions.matches import MATCHES
from rubric.evaluation.functions.matches_calls import MATCHES_CALLS
from rubric.evaluation.functions.number import NUMBER
from rubric.evaluation.functions.numeric import NUMERIC_FUNCTIONS
from rubric.evaluation.functions.regex import REGEX
from rubric.evaluation.functions.schema import MATCHES_SCHEMA
from rubric.evaluation.functions.texts import TEXT_FUNCTIONS
from rubric.evaluation.functions.within_window import WITHIN_WINDOW

FUNCTIONS: dict[str, Function] = {
    function.signature.name: function
    for function in (
        ANY_FIELD_EQUALS,
        FIELD_CONTAINS,
        FIELD_SEMANTIC_MATCH,
        FIELD_SEMANTIC_SCORE,
        WITHIN_WINDOW,
        IN_ORDER,
        MATCHES,
        MATCHES_CALLS,
        REGEX,
        EXISTS,
        COUNT,
        FIRST,
        LAST,
        HAS,
        JSON,
        IS_JSON,
        MATCHES_SCHEMA,
        NUMBER,
        *TEXT_FUNCTIONS,
        *CONTAINER_FUNCTIONS,
        *NUMERIC_FUNCTIONS,
    )
}
