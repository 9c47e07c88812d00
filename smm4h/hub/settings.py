"""Where a model is published."""

from smm4h.base.settings import Section, setting


class Push(Section):
    """[Pushing the model](hub.md) when a run or a training ends."""

    repo_id: str | None = setting(None, "As in `owner/name`")
    private: bool = setting(True, "Whether a new repo is private")
