"""Training models."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from sceneseek.cli.console import Device, print_table, progress_bars
from sceneseek.research.training import DEFAULT_TEACHER

commands = typer.Typer()


@commands.command()
def train(
    folder: Path,
    output: Annotated[Path, Option("--output", "-o", dir_okay=False)] = Path("model.safetensors"),
    recipe: Annotated[
        Literal["default", "classic", "paper"], Option(help="Only `default` needs a teacher.")
    ] = "default",
    teacher: Annotated[str, Option(help="A DINOv2 model: its name on the hub, or a folder.")] = DEFAULT_TEACHER,
    masks: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, help="Masks of some photos, in the folders subject, sky and ground."),
    ] = None,
    start: Annotated[str | None, Option(help="A model whose network is trained further: `default`, or a file.")] = None,
    seed: int = 0,
    optimiser: Annotated[Literal["adam", "lbfgs"], Option(help="For the DCM's learning step.")] = "adam",
    device: Device = "auto",
) -> None:
    """Train a model on a folder of photos. The same command resumes an interrupted run."""
    from sceneseek.research.training.train import train

    with progress_bars() as report:
        weights = train(
            folder,
            output,
            recipe=recipe,
            seed=seed,
            optimiser=optimiser,
            teacher=teacher,
            masks=masks,
            start=start,
            device=device,
            report=report,
        )
    print_table([weights.identity, ""], weights.card.items())
    print(f"Wrote {output}. Use it with SCENESEEK_MODEL, or with `sceneseek reindex --model` for an existing library.")
