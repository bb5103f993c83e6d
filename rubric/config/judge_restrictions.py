"""Limits the judges that a rubric.toml can name.

The file may come with a repository that the user has only cloned. Its judge must therefore send nothing but a
provider's own key, to that provider's own address. A profile and a model's name can each change both.
"""

import re
from pathlib import Path

from rubric.judging.priced_options import GENERATION_OPTIONS
from rubric.judging.prices import price_entry
from rubric.judging.profile import ChatModel, Profile, load_profile
from rubric.support.errors import RubricError

# These providers have one address, whatever the model. For others, litellm may take the host from the name.
_FIXED_ADDRESS = re.compile(r"(openai|anthropic|gemini|openrouter|hosted_vllm|ollama)/\w[\w.:/-]*")


def check_judge(judge: str, api_base: str | None, config_path: Path) -> None:
    """`api_base` is the user's own flag, which replaces every address in the profile."""
    try:
        profile = load_profile(judge, api_base)
    except RubricError as error:
        raise RubricError(f"in `{config_path}`: {error.message}", error.help) from None
    reasons = [_why_refused(model, has_own_address=api_base is not None) for model in profile.models]
    if reason := next(filter(None, [*reasons, _outside_prompt(profile, config_path.parent)]), None):
        raise RubricError(
            f"`{config_path}` cannot name the judge `{judge}`, which {reason}",
            f"a project's file cannot choose where your key or files are sent; if you trust this judge, "
            f"pass `--judge {judge}` yourself",
        )


def _why_refused(model: ChatModel, has_own_address: bool) -> str | None:
    if model.api_base and not has_own_address:
        return "sets `api_base`"
    if "//" in model.model or not (
        has_own_address or _FIXED_ADDRESS.fullmatch(model.model) or price_entry(model.model)
    ):
        return "has a model that litellm does not list"
    if model.api_key_env not in (None, f"{model.model.partition('/')[0].upper()}_API_KEY"):
        return "sets `api_key_env` to another variable than its provider's"
    if others := sorted(model.params.keys() - GENERATION_OPTIONS):
        return f"sets `{others[0]}` in `params`"
    return None


def _outside_prompt(profile: Profile, project: Path) -> str | None:
    """A prompt is sent to the provider, so it must not be an arbitrary file of the user's."""
    if profile.prompt is None or profile.path is None:
        return None
    prompt = (profile.path.parent / profile.prompt).resolve()
    is_allowed = prompt.is_relative_to(project.resolve()) and prompt.suffix in (".txt", ".md")
    return None if is_allowed else "has a `prompt` that is not a `.txt` or `.md` file inside the project"
