"""Every part's settings, put together as a recipe."""

from smm4h.base.settings import Metric, setting
from smm4h.data.layout import Layout
from smm4h.hub.settings import Push
from smm4h.training.plan import Plan

PRESETS = ("quick", "cpu", "gpu", "paper")


class Recipe(Plan):
    """A task and the way to train for it."""

    name: str = setting("custom", "The name of the run's folder. A file's own name by default")
    sample: str | None = setting(None, "The bundled sample to use when there is no data")
    metric: Metric = setting("binary", "The kind of F1. With several classes and no `positive`, `binary` means `macro`")
    data: Layout = Layout()
    push: Push = Push()
