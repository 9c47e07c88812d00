"""From a recipe's words to trials."""

from dataclasses import dataclass, field
from typing import Any

from smm4h.models.backbones import CNN_BIGRU, LINEAR, Candidate, backbone
from smm4h.models.cnn_bigru.options import CnnBigruOptions
from smm4h.models.cnn_bigru.vectors import vectors_revision
from smm4h.models.sources import revision
from smm4h.ranks import world
from smm4h.recipe_schema import Recipe
from smm4h.training.corpus import Corpus
from smm4h.training.defaults import complete, default_batch_size, default_cleaning
from smm4h.training.trial import Trial


def shared_evenly(batch_size: float) -> int:
    """Round a batch over all processes to a multiple of their number."""
    return max(1, round(batch_size / world().size)) * world().size


def style_for(candidate: Candidate, style: str) -> str:
    """Resolve `auto`. The CNN-BiGRU reads words between spaces, so its text is never left raw."""
    own = style == "auto" or (style == "none" and candidate.name == CNN_BIGRU)
    return backbone(candidate.name).style if own else style


@dataclass
class Planner:
    """Makes the trials of one recipe on one corpus."""

    recipe: Recipe
    corpus: Corpus
    revisions: dict[str, str] = field(default_factory=lambda: {LINEAR: ""})

    def _options(self, candidate: Candidate) -> CnnBigruOptions | None:
        if candidate.name != CNN_BIGRU:
            return None
        chosen = {"ablation": candidate.variant, "dropout": self.recipe.training.dropout}
        return self.recipe.cnn_bigru.model_copy(update={k: value for k, value in chosen.items() if value is not None})

    def trial(self, name: str, **changes: Any) -> Trial:
        """Return the trial that trains a candidate with the recipe's own settings, but for `changes`."""
        recipe, candidate = self.recipe, Candidate.parse(name)
        options = self._options(candidate)
        if candidate.name not in self.revisions:
            self.revisions[candidate.name] = vectors_revision(options) if options else revision(candidate.name)
        per_device = recipe.training.per_device_train_batch_size
        batch_size = per_device * world().size if per_device else shared_evenly(default_batch_size(candidate))
        raw_first = recipe.clean.enabled or not recipe.extras
        style = changes.pop("cleaning", recipe.cleaning or ("none" if raw_first else default_cleaning(candidate)))
        return Trial(
            data=self.corpus.key,
            candidate=candidate,
            revision=self.revisions[candidate.name],
            training=complete(recipe.training, candidate, len(self.corpus.train_texts), options),
            batch_size=0 if candidate.name == LINEAR else batch_size,
            cleaning=style_for(candidate, style),
            options=options.model_dump() if options else {},
            balance=changes.pop("balance", recipe.balance),
            **changes,
        )
