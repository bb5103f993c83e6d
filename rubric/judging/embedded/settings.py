"""The `[settings]` table of an entailment profile."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from rubric.judging.profile import Profile
from rubric.support.errors import RubricError, suggest


class EmbeddedSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    model: str = Field("MoritzLaurer/deberta-v3-large-zeroshot-v2.0", min_length=1)
    revision: str | None = None
    threshold: float = Field(0.3, gt=0, lt=1)
    window: int = Field(400, ge=32)


def read_settings(profile: Profile) -> EmbeddedSettings:
    try:
        return EmbeddedSettings.model_validate(profile.settings)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        key, where = str(first["loc"][0]), f"in the judge profile `{profile.path}`"
        if first["type"] == "extra_forbidden":
            raise RubricError(
                f"{where}: unknown setting `{key}`", suggest(key, EmbeddedSettings.model_fields)
            ) from None
        raise RubricError(f"{where}: bad setting `{key}`: {first['msg'].lower()}") from None


def model_folder(profile: Profile, settings: EmbeddedSettings) -> Path | None:
    """The local folder that `model` names, or None for a name on the Hugging Face hub."""
    folder = (profile.path.parent if profile.path else Path()) / Path(settings.model).expanduser()
    if folder.is_dir():
        return folder.resolve()
    if settings.model.startswith((".", "~")) or Path(settings.model).is_absolute():
        raise RubricError(
            f"in the judge profile `{profile.path}`: the model folder `{settings.model}` does not exist",
            "a relative path starts at the profile's folder",
        )
    return None
