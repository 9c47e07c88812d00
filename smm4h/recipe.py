"""Reading a recipe: its file, the files it extends, a preset, and `--set` overrides, in that order."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError

from smm4h.errors import UserError, suggest
from smm4h.recipe_schema import Preset, Recipe

Model = TypeVar("Model", bound=BaseModel)
Settings = Mapping[str, Any]
PRESETS = get_args(Preset)


def bundled(kind: str) -> dict[str, Path]:
    """Return the bundled `recipes` or `ensembles` by name: inside the package once installed, else beside it."""
    package = Path(__file__).parent
    folder = package / kind if (package / kind).is_dir() else package.parent / kind
    return {path.stem: path for path in folder.glob("*.yaml")}


def _parse(text: str | bytes, where: object) -> Any:
    """Read YAML with every value left as text, so that a label such as `no` or `01` stays as written."""

    def nulls(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: nulls(item) for key, item in value.items()}
        return None if value in ("null", "~") else value

    try:
        return nulls(yaml.load(text, yaml.BaseLoader))
    except yaml.YAMLError as error:
        raise UserError(f"{where} is not valid YAML: {' '.join(str(error).split())}") from error


def _mapping(value: Any, where: object) -> dict[str, Any]:
    if value and not isinstance(value, dict):
        raise UserError(f"{where} must hold keys and values, as in `metric: macro`.")
    return value or {}


def _merge(under: Settings, over: Settings) -> dict[str, Any]:
    both = {key for key in over if isinstance(over[key], dict) and isinstance(under.get(key), dict)}
    return {**under, **over, **{key: _merge(under[key], over[key]) for key in both}}


def _keys(model: type[BaseModel], prefix: str = "") -> Iterator[str]:
    for name, field in model.model_fields.items():
        yield prefix + name
        if isinstance(field.default, BaseModel):
            yield from _keys(type(field.default), f"{prefix}{name}.")


def _full_key(key: str) -> str:
    """Let a key go without its section where only one section has it, or where it is a training setting."""
    known = list(_keys(Recipe))
    matches = [full for full in known if full in (key, f"training.{key}")]
    matches = matches or [full for full in known if full.endswith(f".{key}")]
    if len(matches) > 1:
        raise UserError(f"{key!r} could be {' or '.join(matches)}. Write the one that you mean.")
    if not matches:
        raise UserError(f"There is no setting {key!r}. {suggest(key, {*known, *(k.split('.')[-1] for k in known)})}")
    return matches[0]


def _nested(settings: Settings) -> dict[str, Any]:
    """Put each key in its section. A stage given `true` or `false` is switched on or off."""
    nested: dict[str, Any] = {}
    problems, known = [], set(_keys(Recipe))
    for key, value in settings.items():
        try:
            full = _full_key(str(key))
        except UserError as error:
            problems.append(str(error))
            continue
        if f"{full}.enabled" in known and not isinstance(value, dict):
            full += ".enabled"
        for part in reversed(full.split(".")):
            value = {part: value}
        nested = _merge(nested, value)
    if problems:
        raise UserError("\n".join(problems))
    return nested


def _layers(path: Path, seen: tuple[Path, ...] = ()) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return a recipe's settings under no preset, and under each. A file overrides all of the file it extends."""
    if path.resolve() in seen:
        raise UserError(f"{path} extends itself.")
    own = _mapping(_parse(path.read_bytes(), path), path)
    parent, presets = own.pop("extends", None), _mapping(own.pop("presets", None), f"`presets` in {path}")
    for name in presets:
        _check_preset(name)
    base, under = _layers(_find(str(parent), path.parent), (*seen, path.resolve())) if parent else ({}, {})
    if path in bundled("recipes").values() and (ensemble := bundled("ensembles").get(path.stem)):
        # Beneath the presets, so that `paper` keeps the paper's method.
        beneath = {"ensemble": _mapping(_parse(ensemble.read_bytes(), ensemble), ensemble)}
        base, under = _merge(beneath, base), {name: _merge(beneath, under.get(name, {})) for name in PRESETS}
    own = _nested({"name": path.stem} | own)
    by_preset = {
        name: _merge(_merge(under.get(name, {}), own), _nested(_mapping(presets.get(name), f"{name} in {path}")))
        for name in PRESETS
    }
    return _merge(base, own), by_preset


def _find(name: str, beside: Path = Path()) -> Path:
    recipes = bundled("recipes")
    if name in recipes:
        return recipes[name]
    if not (beside / name).is_file():
        raise UserError(f"{name!r} is neither a bundled recipe nor a file. {suggest(name, recipes)}")
    return beside / name


def _check_preset(name: str) -> None:
    if name not in PRESETS:
        raise UserError(f"There is no preset {name!r}. {suggest(name, PRESETS)}")


def validated(model: type[Model], values: Settings) -> Model:
    """Build a recipe or one of its sections, naming everything that is wrong with it."""
    try:
        return model(**values)
    except ValidationError as error:
        problems = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"]))
            unknown = f"there is no such setting. {suggest(key, _keys(model))}"
            reason = unknown if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
            problems.append(f"{key}: {reason}")
        raise UserError("\n".join(problems)) from None


def parse_overrides(pairs: list[str]) -> dict[str, Any]:
    """Read the `key=value` pairs of `--set`."""
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, as in --set learning_rate=3e-5, not {pair!r}.")
        structured = value.startswith(("[", "{")) or value == "null"
        overrides[key.strip()] = _parse(value, f"The value of {key}") if structured else value
    return overrides


def with_overrides(settings: Settings, overrides: Settings) -> Recipe:
    """Return the recipe that `settings` and then `overrides` give."""
    return validated(Recipe, _merge(settings, _nested(overrides)))


def load_recipe(name: str | Path | None, preset: str | None = None, overrides: Settings | None = None) -> Recipe:
    """Return a bundled recipe or a YAML file's. With no name, return the defaults."""
    if preset:
        _check_preset(preset)
    base, by_preset = _layers(_find(str(name))) if name else ({}, {})
    return with_overrides(by_preset.get(preset or "", base), overrides or {})
