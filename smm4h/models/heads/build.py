"""A new head on a pretrained encoder."""

from transformers import PreTrainedModel

from smm4h.base.task import Task
from smm4h.models.heads.configuration_head import HeadConfig
from smm4h.models.heads.modeling_head import HeadForSequenceClassification
from smm4h.models.registry import register_models


def add_head(encoder: PreTrainedModel, head: str | None, task: Task) -> HeadForSequenceClassification:
    """Return a classifier made of `encoder` (an `AutoModel`, which it takes over) and an untrained head."""
    register_models()
    # A nested configuration is saved with the path it was read from.
    encoder.config.name_or_path = ""
    config = HeadConfig(
        text_config=encoder.config,
        head=head,
        id2label=dict(enumerate(task.labels)),
        label2id={label: index for index, label in enumerate(task.labels)},
        problem_type=task.problem_type,
        attn_implementation={"text_config": encoder.config._attn_implementation},
    )
    return HeadForSequenceClassification(config, encoder)
