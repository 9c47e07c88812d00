"""Pushing a model to the Hugging Face Hub, and fetching it back."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, ModelInfo, get_token, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, OfflineModeIsEnabled, RepositoryNotFoundError
from huggingface_hub.utils import disable_progress_bars, validate_repo_id

from smm4h import __version__
from smm4h.base.console import say
from smm4h.base.errors import UserError
from smm4h.hub.allow_list import Files, files_to_upload
from smm4h.hub.card import model_card
from smm4h.hub.privacy import check_nothing_private, public_manifest
from smm4h.models.files import LOADED, MANIFEST, SCREENS, is_model_file
from smm4h.models.manifest import HUB_ID, Manifest

_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that can write."
_PUSH_FIXES = {
    401: f"The Hub did not accept your token. {_LOG_IN}",
    403: "The Hub refused the write. Check that the repo's owner is you or your organisation, and that your token "
    "can write there.",
    412: "Someone changed the repo during the push. Look at it, then push again.",
}
_DOWNLOAD_FIXES = dict.fromkeys(
    (401, 403, 404),
    "It is not a local folder, and the Hub shows you no such model. Check the name. If it is private or gated, run "
    "`hf auth login` with an account that can read it.",
)


def check_push(repo_id: str, private: bool = True, token: str | None = None) -> None:
    """Raise now, before any training, what a push would find wrong with the id, the token or the repo."""
    api = _client(repo_id, token)
    with _explained(f"Cannot push to {repo_id}.", _PUSH_FIXES):
        account = api.whoami()
        if account.get("auth", {}).get("accessToken", {}).get("role") == "read":
            raise UserError(f"Cannot push to {repo_id}: your token can only read. {_LOG_IN}")
        with suppress(RepositoryNotFoundError):
            _check_repo(api.model_info(repo_id), private)


def push(folder: Path, repo_id: str, private: bool = True, token: str | None = None) -> str:
    """Make the repo hold the model in `folder`, in one commit, and return its address."""
    api = _client(repo_id, token)
    files = files_to_upload(folder)
    files["README.md"] = _card(folder, repo_id, files)
    check_nothing_private(files, folder, str(api.token))
    with _explained(f"Could not push to {repo_id}. The model is safe in {folder}.", _PUSH_FIXES):
        url = api.create_repo(repo_id, private=private, exist_ok=True)
        # Creating a repo that exists leaves it as visible as it was.
        repo = api.model_info(repo_id)
        _check_repo(repo, private)
        stale = set(filter(is_model_file, _paths(repo))) - files.keys()
        changes = [CommitOperationDelete(path) for path in stale] + [CommitOperationAdd(*f) for f in files.items()]
        api.create_commit(repo_id, changes, commit_message=f"Upload with smm4h {__version__}", parent_commit=repo.sha)
    if repo.private and not private:
        say(f"{repo_id} was already private, and stays so. To publish it with its history, use its settings page.")
    return str(url)


def download(repo_id: str) -> Path:
    """Return a folder with the newest model in the repo, or with the cached one if the Hub is out of reach."""
    with _explained(f"Could not load {repo_id}.", _DOWNLOAD_FIXES):
        # The manifest comes first, so that a repo we cannot use costs no large download.
        with disable_progress_bars("huggingface_hub.snapshot_download"):
            folder = Path(snapshot_download(repo_id, allow_patterns=MANIFEST))
        if not (folder / MANIFEST).exists():
            raise UserError(f"{repo_id} has no {MANIFEST}. Name a model from `smm4h push`, or train on this one first.")
        Manifest.read(folder)
        patterns = [*LOADED, *(f"{part}/{name}" for part in (*SCREENS, "members/*") for name in LOADED)]
        return Path(snapshot_download(repo_id, revision=folder.name, allow_patterns=patterns))


def _client(repo_id: str, token: str | None) -> HfApi:
    try:
        validate_repo_id(repo_id if HUB_ID.fullmatch(repo_id) else "")
    except HFValidationError as error:
        raise UserError(f"{repo_id!r} is not a Hub id. Write owner/name, in letters, digits, -, _ and dots.") from error
    if not (token := (token or get_token() or "").strip()):
        raise UserError(f"Pushing needs a Hub token, and none was found. {_LOG_IN}")
    return HfApi(token=token)


def _card(folder: Path, repo_id: str, files: Files) -> bytes:
    manifest = public_manifest(Manifest.read(folder))
    members = [public_manifest(Manifest.read(folder / member.folder)) for member in manifest.members]
    return model_card(repo_id, manifest, members, own_code=any(name.endswith(".py") for name in files)).encode()


def _paths(repo: ModelInfo) -> list[str]:
    return [file.rfilename for file in repo.siblings or []]


def _check_repo(repo: ModelInfo, private: bool) -> None:
    if private and not repo.private:
        raise UserError(
            f"{repo.id} exists and is public, so a private push would publish the model. Choose another name, make "
            "the repo private, or ask for a public push."
        )
    if any(map(is_model_file, _paths(repo))) and MANIFEST not in _paths(repo):
        raise UserError(f"{repo.id} holds a model that smm4h did not push. Choose another name, or empty that repo.")


@contextmanager
def _explained(failure: str, fixes: dict[int, str]) -> Iterator[None]:
    """Turn whatever the client raises into one message that says what to do."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:  # The client has no common type for refused, broken and malformed exchanges.
        raise UserError(f"{failure} {_advice(error, fixes)}") from error


def _advice(error: BaseException, fixes: dict[int, str]) -> str:
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        said = f" It said: {error.server_message}" if error.server_message and status not in (401, 404) else ""
        return fixes.get(status, f"The Hub answered with error {status}. Try again later.") + said
    if isinstance(error, OfflineModeIsEnabled):
        return "That needs the Hub, and offline mode is on. Unset HF_HUB_OFFLINE."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}. Fix that, and try again."
    if isinstance(error, ValueError):
        return str(error)
    if error.__cause__:
        return _advice(error.__cause__, fixes)
    cause = getattr(error, "strerror", None) or type(error).__name__
    return f"The transfer failed ({cause}). Check your connection and free disk space, and try again."
