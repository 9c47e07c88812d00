"""How a setting is declared. Validation, the nearest-name hint and the reference in the docs all read that."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from smm4h.base.errors import UserError, hint

Metric = Literal["binary", "macro", "micro"]


class Section(BaseModel):
    """A group of settings. Its docstring heads its table in the docs."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)


AnySection = TypeVar("AnySection", bound=Section)


def setting(default: Any, help: str, **limits: Any) -> Any:
    """Declare a setting. `limits` are pydantic's, such as `gt=0`."""
    return Field(default, description=help, **limits)


def _listed(value: object) -> object:
    if isinstance(value, str) and value != "none":
        return [name.strip() for name in value.split(",")]
    return [] if value in (None, "none") else value


# Lets one name, or several with commas between them, stand for a list.
LISTED = BeforeValidator(_listed)
Names = Annotated[list[str], LISTED]


def declared(section: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Yield the dotted key and the declaration of each setting and inner section."""
    for name, field in section.model_fields.items():
        yield prefix + name, field
        if isinstance(field.default, Section):
            yield from declared(type(field.default), f"{prefix}{name}.")


def validated(section: type[AnySection], values: Mapping[str, Any]) -> AnySection:
    """Build a section, naming everything that is wrong with it."""
    try:
        return section(**values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"]))
            unknown = f"there is no such setting. {hint(key, dict(declared(section)))}"
            reason = unknown if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
            problems.append(f"{key}: {reason}")
        raise UserError("\n".join(problems)) from None
