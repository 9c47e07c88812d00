"""Our model classes, made known to Transformers' Auto classes."""

from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from smm4h.models.cnn_bigru.configuration_cnn_bigru import CnnBigruConfig
from smm4h.models.cnn_bigru.modeling_cnn_bigru import CnnBigruForSequenceClassification
from smm4h.models.cnn_bigru.tokenization_cnn_bigru import CnnBigruTokenizer
from smm4h.models.heads.configuration_head import HeadConfig
from smm4h.models.heads.modeling_head import HeadForSequenceClassification


def register_models() -> None:
    """Let saved folders load without running their code, and let saving copy that code for use without smm4h."""
    for config, model in (
        (CnnBigruConfig, CnnBigruForSequenceClassification),
        (HeadConfig, HeadForSequenceClassification),
    ):
        AutoConfig.register(config.model_type, config, exist_ok=True)
        AutoModelForSequenceClassification.register(config, model, exist_ok=True)
        config.register_for_auto_class()
        model.register_for_auto_class(AutoModelForSequenceClassification)
    AutoTokenizer.register(CnnBigruConfig, CnnBigruTokenizer, exist_ok=True)
    CnnBigruTokenizer.register_for_auto_class()
