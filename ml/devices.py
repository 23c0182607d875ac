"""Where networks run."""

from importlib.metadata import version

from earmark.ml.errors import ModelError

DEVICES = ("auto", "cpu", "cuda", "mps")


def resolve_device(name: str) -> str:
    """`auto` is CUDA if there is a card, and else the CPU. A named device must be there."""
    name = name.strip().lower()
    if name not in DEVICES:
        raise ModelError(f"There is no device {name!r}. Choose one of {', '.join(DEVICES)}.")
    # Importing torch takes seconds and 200 MB, which a CPU does not need to spend.
    if name == "cpu" or (name == "auto" and version("torch").endswith("+cpu")):
        return "cpu"
    import torch

    if name == "auto":
        return "cuda" if torch.cuda.is_available() else "cpu"
    if not getattr(torch, name).is_available():
        raise ModelError(
            f"The device is set to {name}, but torch {torch.__version__} finds none on this "
            "machine. Install the driver and a torch that supports it, or set the device to cpu."
        )
    return name
