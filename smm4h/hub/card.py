"""The model card, generated from a model's manifest alone, so that it can hold no post."""

import json

from huggingface_hub import EvalResult, ModelCardData
from jinja2 import Environment, PackageLoader, StrictUndefined

from smm4h.base.console import escape_markdown, show
from smm4h.models.manifest import HUB_ID, Manifest

_SPLITS = {
    "estimate": "Expected on new posts",
    "validation": "Validation",
    "held_out": "Held out in folds",
    "test": "Test",
}


def model_card(repo_id: str, manifest: Manifest, members: list[Manifest], own_code: bool) -> str:
    """Return the repo's README.md. `own_code` is whether plain Transformers must run the repo's code to load it."""
    templates = PackageLoader("smm4h.hub", "templates")
    jinja = Environment(loader=templates, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    jinja.filters.update(text=escape_markdown, show=show, python=json.dumps)
    scores = {split: manifest.scores[split] for split in _SPLITS if "f1" in manifest.scores.get(split, {})}
    metric = f"F1 of class {show(manifest.positive)}" if manifest.metric == "binary" else f"{manifest.metric} F1"
    return jinja.get_template("card.md").render(
        metadata=_metadata(repo_id, manifest, members, metric, scores).to_yaml(),
        repo_id=repo_id,
        model=manifest,
        members=members,
        own_code=own_code,
        metric=metric,
        scores={_SPLITS[split]: values for split, values in scores.items()},
    )


def _metadata(
    repo_id: str, manifest: Manifest, members: list[Manifest], metric: str, scores: dict[str, dict[str, float]]
) -> ModelCardData:
    results = [
        EvalResult(
            task_type="text-classification",
            dataset_type="custom",
            dataset_name=show(manifest.task) + (" (model-written sample)" if manifest.sample else ""),
            dataset_split="test" if split == "test" else "validation",
            metric_type="f1",
            metric_name=f"{_SPLITS[split]}: {metric}",
            metric_value=round(values["f1"], 4),
        )
        for split, values in scores.items()
    ]
    # The Hub rejects a base model that is not a repo's id.
    bases = [name for part in (manifest, *members) for name in part.base_models if HUB_ID.fullmatch(name)]
    return ModelCardData(
        model_name=repo_id.split("/")[1],
        library_name="transformers" if manifest.kind == "transformers" else "smm4h",
        pipeline_tag="text-classification",
        tags=["smm4h", "health", "social-media"],
        base_model=list(dict.fromkeys(bases)) or None,
        metrics=["f1"],
        eval_results=results or None,
    )
