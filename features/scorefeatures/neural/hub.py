"""Find a pretrained model's files: in a folder, in Hugging Face's cache, or last of all on its hub."""

from pathlib import Path

import huggingface_hub

# The shipped heads and graders were fitted to these weights, and would not fit later ones.
REVISIONS = {
    "openai/whisper-small": "973afd24965f72e36ca33b3055d56a652f456b4d",
    "openai/whisper-tiny": "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
}
_FILES = ["*.json", "*.txt", "model.safetensors", "model-*.safetensors"]
_TIMEOUT_SECONDS = 15


def cached_folder(name: str) -> str | None:
    """Asks nothing of the network. An interrupted download may have left the folder incomplete."""
    config = huggingface_hub.try_to_load_from_cache(name, "config.json", revision=REVISIONS.get(name))
    return str(Path(config).parent) if isinstance(config, str) else None


def downloaded_folder(name: str) -> str:
    revision = REVISIONS.get(name)
    # The download's own first request would wait for ever on a network that never answers.
    huggingface_hub.model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS)
    return huggingface_hub.snapshot_download(name, revision=revision, allow_patterns=_FILES)
