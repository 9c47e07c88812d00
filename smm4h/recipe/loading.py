"""Reading a recipe: its file, the files it extends, a preset, and `--set` overrides, in that order."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import yaml

from smm4h.base.errors import UserError, check_all, check_once, hint
from smm4h.base.settings import Section, declared, validated
from smm4h.recipe.schema import PRESETS, Recipe
from smm4h.training.plan import SELECTED, STAGES

Settings = Mapping[str, Any]
KEYS = dict(declared(Recipe))
REPLACEMENTS = {"select.candidates": ["select.multilingual", "select.larger"], "scout.model": ["scout.multilingual"]}


def bundled(kind: str) -> dict[str, Path]:
    """Return the bundled `recipes` or `ensembles` by name: inside the package once installed, else beside it."""
    package = Path(__file__).parents[1]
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


def _full_key(key: str) -> str:
    """Let a key go without its section where only one section has it, or where it is a training setting."""
    matches = [full for full in KEYS if full in (key, f"training.{key}")]
    matches = matches or [full for full in KEYS if full.endswith(f".{key}")]
    if len(matches) > 1:
        raise UserError(f"{key!r} could be {' or '.join(matches)}. Write the one that you mean.")
    if not matches:
        raise UserError(f"There is no setting {key!r}. {hint(key, {*KEYS, *(k.split('.')[-1] for k in KEYS)})}")
    return matches[0]


def _leaves(key: str, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict) and key in KEYS and isinstance(KEYS[key].default, Section):
        for inner, item in value.items():
            yield from _leaves(f"{key}.{inner}", item)
    else:
        yield f"{key}.enabled" if f"{key}.enabled" in KEYS else key, value


def flattened(settings: Settings) -> list[tuple[str, Any]]:
    """Give each setting its full key. A stage given `true` or `false` is switched on or off."""
    keys = check_all(partial(_full_key, str(key)) for key in settings)
    return [leaf for key, value in zip(keys, settings.values(), strict=True) for leaf in _leaves(key, value)]


def _nested(settings: Settings) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    pairs = flattened(settings)
    # Whoever names a model means that one, in any language and on any machine, unless they name another for that too.
    cleared: list[tuple[str, Any]] = [(other, None) for key, _ in pairs for other in REPLACEMENTS.get(key, [])]
    for key, value in cleared + pairs:
        for part in reversed(key.split(".")):
            value = {part: value}
        nested = _merge(nested, value)
    return nested


def _read(path: Path) -> tuple[dict[str, Any], str | None, dict[str, dict[str, Any]]]:
    """Return a file's own settings, what it extends, and its presets' settings."""
    own = _mapping(_parse(path.read_bytes(), path), path)
    parent, presets = own.pop("extends", None), _mapping(own.pop("presets", None), f"`presets` in {path}")
    return own, parent, {_check_preset(name): _mapping(value, f"{name} in {path}") for name, value in presets.items()}


def _layers(path: Path, seen: tuple[Path, ...] = ()) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Return a recipe's settings under no preset, and under each. A file overrides all of the file it extends."""
    if path.resolve() in seen:
        raise UserError(f"{path} extends itself.")
    own, parent, presets = _read(path)
    base, under = _layers(_find(str(parent), path.parent), (*seen, path.resolve())) if parent else ({}, {})
    if path in bundled("recipes").values() and (ensemble := bundled("ensembles").get(path.stem)):
        # Beneath the presets, so that `paper` keeps the paper's method.
        beneath = {"ensemble": _mapping(_parse(ensemble.read_bytes(), ensemble), ensemble)}
        base, under = _merge(beneath, base), {name: _merge(beneath, under.get(name, {})) for name in PRESETS}
    own = _nested({"name": path.stem} | own)
    by_preset = {name: _merge(_merge(under.get(name, {}), own), _nested(presets.get(name, {}))) for name in PRESETS}
    return _merge(base, own), by_preset


def _find(name: str, beside: Path = Path()) -> Path:
    recipes = bundled("recipes")
    if name in recipes:
        return recipes[name]
    if not (beside / name).is_file():
        raise UserError(f"{name!r} is neither a bundled recipe nor a file. {hint(name, recipes)}")
    return beside / name


def _check_preset(name: str) -> str:
    if name not in PRESETS:
        raise UserError(f"There is no preset {name!r}. {hint(name, PRESETS)}")
    return name


def parse_overrides(pairs: list[str]) -> dict[str, Any]:
    """Read the `key=value` pairs of `--set`."""
    check_once(pair.partition("=")[0].strip() for pair in pairs)
    overrides = {}
    for pair in pairs:
        key, equals, value = pair.partition("=")
        if not equals:
            raise UserError(f"--set takes key=value, as in --set learning_rate=3e-5, not {pair!r}.")
        structured = value.startswith(("[", "{")) or value == "null"
        overrides[key.strip()] = _parse(value, f"The value of {key}") if structured else value
    return overrides


def given_keys(overrides: Settings) -> list[str]:
    """Return the full keys of a user's overrides, refusing any whose meaning is in doubt."""
    if "model" in overrides:
        raise UserError("'model' could be select.candidates, scout.model or `train`'s --model. Write the one you mean.")
    keys = [key for key, _ in flattened(overrides)]
    check_once(keys)
    return keys


def own_keys(name: str, preset: str) -> list[str]:
    """Return the full keys that a user's recipe file sets itself. A bundled recipe has none."""
    own, _, presets = ({}, None, {}) if name in bundled("recipes") else _read(_find(name))
    return [key for key, _ in flattened(own) + flattened(presets.get(preset, {}))]


def with_overrides(settings: Settings, overrides: Settings) -> Recipe:
    """Return the recipe that `settings` and then `overrides` give."""
    return validated(Recipe, _merge(settings, _nested(overrides)))


def load_recipe(name: str | Path | None, preset: str | None = None, overrides: Settings | None = None) -> Recipe:
    """Return a bundled recipe or a YAML file's. With no name, return the defaults."""
    base, by_preset = _layers(_find(str(name))) if name else ({}, {})
    settings = by_preset.get(_check_preset(preset), base) if preset else base
    given = [key for key, _ in flattened(overrides or {})]
    # A stage that a preset skips to save time is for those who ask for any of its settings.
    asked = {key.split(".")[0] for key in given} | ({"clean", "augment"} if "scout." in " ".join(given) else set())
    settings = _merge(
        settings, {x: {"enabled": base[x]["enabled"]} for x in asked & {*STAGES} if "enabled" in base.get(x, {})}
    )
    if name in bundled("recipes") and "select.candidates" in given:
        # Those who name the models do not want a preset's search to bring in others.
        settings = _merge(settings, {"search": {"models": [SELECTED]}})
    return with_overrides(settings, overrides or {})
